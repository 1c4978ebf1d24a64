import { MAX_RESULT_BYTES, MAX_RESULT_LINES } from "../../limits.ts";
import type { ToolContext } from "../define/record.ts";

/** The longest start of `text` within `maxBytes` that ends on a whole character. */
export function truncate(text: string, maxBytes: number): string {
  if (text.length * 3 <= maxBytes) return text;
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(maxBytes)).read);
}

/** The start of `text` that fits in a result. A cut adds a notice that ends with `remedy`. */
export function keepStart(text: string, context: Pick<ToolContext, "notice">, remedy: string): string {
  const kept = truncate(text, MAX_RESULT_BYTES).split("\n", MAX_RESULT_LINES).join("\n");
  if (kept.length < text.length) {
    const rest = text.slice(kept.length);
    const lines = rest.replace(/^\n/, "").split("\n").length;
    context.notice(`Cut: the last ${lines} lines (${Buffer.byteLength(rest)} bytes) are left out. ${remedy}`);
  }
  return kept;
}

/** The end of `text` that fits in `maxBytes` and `maxLines`, and how many lines went. */
export function keepEnd(text: string, maxBytes = MAX_RESULT_BYTES, maxLines = MAX_RESULT_LINES) {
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
    return typeof value === "string" && value.length > 500 ? `${truncate(value, 500)}…` : value;
  });
}

/** As many of `items` as fit in a result as JSON; never none, so that paging always advances. */
export function fitting<Item>(items: Item[], maxBytes = MAX_RESULT_BYTES): Item[] {
  const kept: Item[] = [];
  let bytes = 0;
  for (const item of items) {
    bytes += Buffer.byteLength(JSON.stringify(item)) + 1;
    if (bytes > maxBytes || kept.length === MAX_RESULT_LINES) return kept.length ? kept : [shortened(item)];
    kept.push(item);
  }
  return kept;
}

/** One page of a list. `items` start at `offset`, and the whole list has `total`. */
export function page<Item>(items: Item[], offset: number, total: number, context: ToolContext) {
  const kept = fitting(items);
  const omitted = Math.max(0, total - offset - kept.length);
  if (omitted) context.notice(`${omitted} more are left out. Call again with offset=${offset + kept.length}.`);
  return { items: kept, omitted };
}

/** The JSON `{items,omitted}` for the page of a whole list that starts at `offset`. */
export function list<Item>(all: Item[], offset: number | undefined, context: ToolContext): string {
  return JSON.stringify(page(all.slice(offset), offset ?? 0, all.length, context));
}
