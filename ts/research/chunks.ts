import { randomBytes } from "node:crypto";
import { ToolError } from "../errors.ts";

export const CHUNK_BYTES = 10 * 1024;
/** A control character takes six bytes in JSON, and a chunk must fit in a result as JSON. */
const CHUNK_JSON_BYTES = 1.5 * CHUNK_BYTES;
const KEPT_MS = 60 * 60_000;

/** Cuts text at line ends, or between characters where one line is too long. The chunks join to the text. */
export function split(text: string, maxBytes = CHUNK_BYTES): string[] {
  const encoder = new TextEncoder();
  const chunks: string[] = [];
  let rest = text;
  const startOfRest = (bytes: number) =>
    rest.slice(0, encoder.encodeInto(rest.slice(0, bytes + 1), new Uint8Array(bytes)).read);
  do {
    let chunk = startOfRest(maxBytes);
    if (Buffer.byteLength(JSON.stringify(chunk)) > CHUNK_JSON_BYTES) chunk = startOfRest(CHUNK_JSON_BYTES / 8);
    if (chunk.length < rest.length) chunk = chunk.slice(0, chunk.lastIndexOf("\n") + 1) || chunk;
    chunks.push(chunk);
    rest = rest.slice(chunk.length);
  } while (rest);
  return chunks;
}

/** Holds long answers for an hour, within a bound: the oldest goes first. It sets no timer. */
export class ChunkCache {
  private readonly answers = new Map<string, { chunks: string[]; bytes: number; expires: number }>();
  private readonly maxBytes: number;
  private bytes = 0;

  constructor(maxBytes: number) {
    this.maxBytes = maxBytes;
  }

  store(chunks: string[], now = Date.now()): string {
    const bytes = chunks.reduce((sum, chunk) => sum + Buffer.byteLength(chunk), 0);
    if (bytes > this.maxBytes) throw new ToolError("TOO_LARGE", "The answer is too long to keep. Ask for less.");
    for (const [key, old] of this.answers) {
      if (old.expires > now && this.bytes + bytes <= this.maxBytes) break;
      this.answers.delete(key);
      this.bytes -= old.bytes;
    }
    const key = `cache_${randomBytes(9).toString("hex")}`;
    this.answers.set(key, { chunks, bytes, expires: now + KEPT_MS });
    this.bytes += bytes;
    return key;
  }

  fetch(key: string, index: number, now = Date.now()) {
    const kept = this.answers.get(key);
    if (!kept || kept.expires <= now) {
      const cause = "An answer is kept for an hour, while there is room and the server runs.";
      throw new ToolError("CACHE_EXPIRED", `There is no answer under ${key}. ${cause} Ask the question again.`);
    }
    const total = kept.chunks.length;
    const content = kept.chunks[index - 1];
    if (content === undefined) {
      throw new ToolError("INVALID_CHUNK_INDEX", `There is no chunk ${index}. Give a chunkIndex from 1 to ${total}.`);
    }
    return { chunk: { index, total, content }, meta: { expiresAt: new Date(kept.expires).toISOString() } };
  }
}

export const cache = new ChunkCache(16 * 1024 * 1024);
