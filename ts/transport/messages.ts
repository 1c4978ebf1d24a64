// What both transports say about a message that they cannot take.
import { MAX_CALLS_IN_FLIGHT, MAX_JSON_DEPTH } from "../limits.ts";

export const SERVER_ERROR = -32000;

export const TOO_LONG = "TOO_LARGE: A request holds 16 MiB. Send it in parts.";
export const TOO_DEEP = `TOO_LARGE: JSON may be nested ${MAX_JSON_DEPTH} deep. Flatten it.`;
export const TOO_MANY = `TOO_LARGE: A batch holds ${MAX_CALLS_IN_FLIGHT} messages. Send fewer.`;
export const IN_FLIGHT = `TOO_LARGE: ${MAX_CALLS_IN_FLIGHT} calls are in flight. Wait for some to end.`;

export function isResponse(message: unknown): boolean {
  return (
    typeof message === "object" && message !== null && "id" in message && ("result" in message || "error" in message)
  );
}
