import { randomBytes } from "node:crypto";
import type { Caller } from "../nvim/protocol.ts";

const MAX_NAME_LENGTH = 32;
const MAX_SESSION_LENGTH = 128;

export function clientName(name: unknown): string {
  const safe = typeof name === "string" ? name.replace(/[^\w.-]+/g, "-").slice(0, MAX_NAME_LENGTH) : "";
  return safe || "agent";
}

/** The id carries the client's name and the editor's instance, so no host has to remember a session. */
export function newSession(name: unknown, instance?: string): string {
  return [clientName(name), randomBytes(12).toString("base64url"), instance].filter(Boolean).join("~");
}

/** Any id is valid, that of an earlier editor too. */
export function callerOf(session = "", url: Pick<Caller, "project" | "compact"> = {}): Caller {
  const end = session.indexOf("~");
  const client = clientName(end > 0 && session.slice(0, end));
  return { session: session.slice(0, MAX_SESSION_LENGTH), client, ...url };
}
