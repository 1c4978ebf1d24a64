import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders, IncomingMessage } from "node:http";
import type { Settings } from "../nvim/protocol.ts";

export interface Refusal {
  status: number;
  message: string;
}

const LOOPBACK = String.raw`(localhost|127(\.\d{1,3}){3}|\[::1\])`;
const LOOPBACK_HOST = new RegExp(String.raw`^${LOOPBACK}(:\d+)?$`, "i");
const LOOPBACK_ORIGIN = new RegExp(String.raw`^https?://${LOOPBACK}(:\d+)?$`, "i");
const JSON_TYPE = /^application\/json\s*(;|$)/i;

export function isLoopback(address: string): boolean {
  return address === "::1" || LOOPBACK_HOST.test(address);
}

const digest = (text: string) => createHash("sha256").update(text).digest();

function hasToken(authorization: string | undefined, token: string): boolean {
  return timingSafeEqual(digest(authorization?.match(/^Bearer +(.*)$/i)?.[1] ?? ""), digest(token));
}

/** The WWW-Authenticate header of a 401, as RFC 6750 has it. */
export function challenge({ authorization }: IncomingHttpHeaders): string {
  return `Bearer realm="mcp-server.nvim"${authorization ? ', error="invalid_token"' : ""}`;
}

/** Old browsers and some extensions send no Origin, so their other headers count too. */
function isFromBrowser(headers: IncomingHttpHeaders): boolean {
  const marked = ["origin", "sec-fetch-site", "referer"].some((name) => name in headers);
  return marked || Boolean(headers["user-agent"]?.startsWith("Mozilla/"));
}

/** Why a request is refused, from its headers alone. `exposed` means that we listen beyond loopback. */
export function checkHeaders(
  { method, headers }: IncomingMessage,
  settings: Settings,
  exposed: boolean,
): Refusal | undefined {
  const { origin, host = "" } = headers;
  if (origin !== undefined && !LOOPBACK_ORIGIN.test(origin)) {
    return { status: 403, message: "Requests from web pages on other hosts are refused." };
  }
  // A page can POST any other type, or none, without asking first. It must ask to send JSON, and we never agree.
  if (method === "POST" && !JSON_TYPE.test(headers["content-type"] ?? "") && isFromBrowser(headers)) {
    return { status: 415, message: "Send Content-Type: application/json." };
  }
  if (settings.locked || (exposed && !settings.token)) {
    return { status: 401, message: "Every request is refused until g:mcp_server_token is set to a string." };
  }
  if (settings.token) {
    if (hasToken(headers.authorization, settings.token)) return undefined;
    return { status: 401, message: "Send the header Authorization: Bearer, with the value of g:mcp_server_token." };
  }
  if (LOOPBACK_HOST.test(host)) return undefined;
  return { status: 403, message: "The Host header must be loopback. Set g:mcp_server_token to allow another." };
}
