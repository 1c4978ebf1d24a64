// Cuts what is too large for one result.
import { shorten, truncate, within } from "../../fit.ts";
import { MAX_RESULT_LINES } from "../../limits.ts";
import type { OpContext } from "../define/record.ts";

/** The start of `text` that fits in a result. A cut adds a notice that ends with `remedy`. */
export function keepStart(text: string, context: OpContext, remedy: string): string {
  const kept = truncate(text, context.defaults.maxBytes).split("\n", MAX_RESULT_LINES).join("\n");
  if (kept.length < text.length) {
    const rest = text.slice(kept.length);
    const lines = rest.replace(/^\n/, "").split("\n").length;
    context.notice(`Cut: the last ${lines} lines (${Buffer.byteLength(rest)} bytes) are left out. ${remedy}`);
  }
  return kept;
}

/** The end of `text` that fits in `maxBytes` and `maxLines`, and how many lines went. */
export function keepEnd(text: string, maxBytes: number, maxLines = MAX_RESULT_LINES) {
  const all = text.split("\n");
  const bytes = Buffer.from(all.slice(-maxLines).join("\n"));
  let from = Math.max(0, bytes.length - maxBytes);
  while (((bytes[from] ?? 0) & 0xc0) === 0x80) from++;
  const kept = bytes.toString("utf8", from);
  return { text: kept, cut: kept.length < text.length, omittedLines: all.length - kept.split("\n").length };
}

/** Shortens every long string in a value, for an item that would not fit in a result by itself. */
function shortened<Item>(item: Item): Item {
  return JSON.parse(JSON.stringify(item), (_, value) => {
    if (Array.isArray(value) && value.length > 50) return [...value.slice(0, 50), `… ${value.length - 50} more`];
    return typeof value === "string" && value.length > 500 ? shorten(value, 500) : value;
  });
}

/** As many of `items` as fit in a result as JSON; never none, so that paging always advances. */
export function fitting<Item>(items: Item[], maxBytes: number): Item[] {
  const kept = within(items.slice(0, MAX_RESULT_LINES), maxBytes);
  return kept.length ? kept : items.slice(0, 1).map(shortened);
}

/** A value's JSON, or valid JSON for its start if it does not fit in a result. */
export function fittingJson(json: string, context: OpContext): string {
  const { maxBytes } = context.defaults;
  if (Buffer.byteLength(json) <= maxBytes) return json;
  const value: unknown = JSON.parse(json);
  if (Array.isArray(value)) {
    const kept = fitting(value, maxBytes);
    const text = JSON.stringify(kept);
    if (Buffer.byteLength(text) <= maxBytes + 1) {
      context.notice(`Cut: this is the start of the list, ${kept.length} of ${value.length} items. Ask for a part.`);
      return text;
    }
  }
  const whole = typeof value === "string" ? value : json;
  let start = truncate(whole, maxBytes - 2);
  while (Buffer.byteLength(JSON.stringify(start)) > maxBytes) {
    start = truncate(start, Math.floor(Buffer.byteLength(start) * 0.9));
  }
  const what = whole === json ? "the value's JSON, as a string" : "the string";
  context.notice(`Cut: this is the start of ${what}, which has ${Buffer.byteLength(whole)} bytes. Ask for a part.`);
  return JSON.stringify(start);
}

/** The end of `output` that fits in a result once it is escaped as JSON. */
export function fittingEnd(output: string, maxBytes: number) {
  for (let room = maxBytes; ; ) {
    const kept = keepEnd(output, room);
    const size = Buffer.byteLength(JSON.stringify(kept.text));
    if (size <= maxBytes) return kept;
    room = Math.floor((Buffer.byteLength(kept.text) * maxBytes) / size) - 16;
  }
}
