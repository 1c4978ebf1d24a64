import type { Readable } from "node:stream";
import { MAX_BODY_BYTES } from "../limits.ts";

const NEWLINE = 10;
/** Of a line that is too long, this much of each end is kept. */
export const END_BYTES = 256;

interface LineListener {
  line(text: string): void;
  tooLong(start: string, end: string): void;
  end(): void;
}

/** Splits a stream into lines, holding no more than the limit on a request. */
export function readLines(input: Readable, listener: LineListener): void {
  let parts: Buffer[] = [];
  let bytes = 0;
  let start: string | undefined;

  function add(part: Buffer): void {
    parts.push(part);
    bytes += part.length;
    if (bytes <= MAX_BODY_BYTES) return;
    const all = Buffer.concat(parts);
    start ??= all.toString("utf8", 0, END_BYTES);
    parts = [all.subarray(-END_BYTES)];
  }

  function finish(): void {
    const text = String(Buffer.concat(parts));
    const cutStart = start;
    [parts, bytes, start] = [[], 0, undefined];
    if (cutStart !== undefined) listener.tooLong(cutStart, text);
    else if (/\S/.test(text)) listener.line(text);
  }

  input.on("data", (chunk: Buffer) => {
    let from = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, from)) {
      add(chunk.subarray(from, end));
      finish();
      from = end + 1;
    }
    add(chunk.subarray(from));
  });
  input.on("error", listener.end).on("end", () => {
    finish();
    listener.end();
  });
}
