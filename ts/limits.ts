export const MAX_BODY_BYTES = 16 * 1024 * 1024;
export const MAX_JSON_DEPTH = 64;
export const MAX_CALLS_IN_FLIGHT = 256;

export const MAX_RESULT_LINES = 2000;
/** With its header and notices, a result stays under 48 KB. Clients cut text at about 50 KB. */
export const MAX_RESULT_BYTES = 46_000;

/** How long a call waits for an editor that is waiting for a key. */
export const BUSY_MS = 3000;
/** The longest `wait_ms`, and the longest call. Clients give up at 60 s. */
export const MAX_WAIT_MS = 50_000;
export const MAX_CALL_MS = 57_000;
