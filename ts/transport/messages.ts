// The messages that both transports send, and how they read those that they cannot take.
import { MAX_CALLS_IN_FLIGHT, MAX_JSON_DEPTH } from "../limits.ts";

export const SERVER_ERROR: number = -32000;

export const TOOLS_CHANGED = { jsonrpc: "2.0", method: "notifications/tools/list_changed" };

export const TOO_LONG = "TOO_LARGE: A request holds 16 MiB. Send it in parts.";
export const TOO_DEEP = `TOO_LARGE: JSON may be nested ${MAX_JSON_DEPTH} deep. Flatten it.`;
export const TOO_MANY = `TOO_LARGE: A batch holds ${MAX_CALLS_IN_FLIGHT} messages. Send fewer.`;
export const IN_FLIGHT = `TOO_LARGE: ${MAX_CALLS_IN_FLIGHT} calls are in flight. Wait for some to end.`;

export function idOf(message: unknown): string | number | undefined {
  const id = (message as { id?: unknown } | null)?.id;
  return typeof id === "string" || typeof id === "number" ? id : undefined;
}

export function isResponse(message: unknown): boolean {
  return (
    typeof message === "object" && message !== null && "id" in message && ("result" in message || "error" in message)
  );
}
