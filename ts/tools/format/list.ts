import { truncate, within } from "../../fit.ts";
import { MAX_RESULT_LINES } from "../../limits.ts";
import type { OpContext } from "../define/record.ts";
import { fitting } from "./cut.ts";
import { shownPath } from "./paths.ts";

/** Only these fields of `item`, in this order. Lua's tables have none. */
export function ordered<Item extends object>(item: Item, keys: readonly (keyof Item)[]): object {
  const result: Partial<Item> = {};
  for (const key of keys) result[key] = item[key];
  return result;
}

export interface Page {
  items: object[];
  omitted: number;
}

interface ListForm<Item> {
  keys: readonly (keyof Item)[];
  offset?: number;
  /** The JSON that holds the page, where that is not `{items,omitted}`. */
  json?(page: Page): unknown;
  /** With `compact`: the first line. */
  heading?: string;
  /** With `compact`: an item's line or lines, without its file. By default, its position and then its other values. */
  line?(item: Item, previous?: Item, next?: Item): string | string[];
}

const MAX_LINE_BYTES = 2000;

/** The values that are there, with spaces between them. */
export const words = (...values: unknown[]) => values.filter((value) => value || value === 0).join(" ");

/** Line breaks and escape codes in a name or a message must not pass for lines of the list. */
const oneLine = (text: string) => truncate(text, MAX_LINE_BYTES).replace(/[^\P{Cc}\t]+/gu, " ");

function defaultLine(fields: object): string {
  const { path, filename, line, column, ...rest }: Record<string, unknown> = { ...fields };
  const position = [line, column].filter(Boolean).join(":");
  return words(position, ...Object.values(rest));
}

/** Each item's text. It starts with the item's file, where that is not the file of the item before. */
function asLines<Item extends object>(items: Item[], { keys, line }: ListForm<Item>, context: OpContext): string[] {
  const fileKey = keys.find((key) => key === "path" || key === "filename");
  return items.map((item, index) => {
    const text = [line ? line(item, items[index - 1], items[index + 1]) : defaultLine(ordered(item, keys))]
      .flat()
      .map(oneLine)
      .join("\n ");
    if (!fileKey) return text;
    const file = oneLine(shownPath(String(item[fileKey]), context)) || "(no file)";
    const start = item[fileKey] === items[index - 1]?.[fileKey] ? [] : [file];
    return [...start, ...(text ? [` ${text}`] : [])].join("\n");
  });
}

/**
 * One page of a list as a result, with a notice of how to get the next.
 * `found` is the whole list, or the part that starts at `offset` with the length of the whole.
 */
export function list<Item extends object>(
  found: Item[] | { items: Item[]; total: number },
  form: ListForm<Item>,
  context: OpContext,
): string {
  const { keys, offset = 0, json = (page) => page, heading } = form;
  const { compact, maxBytes } = context.defaults;
  const { items: rest, total } = Array.isArray(found) ? { items: found.slice(offset), total: found.length } : found;
  function omittedAfter({ length }: unknown[]): number {
    const omitted = Math.max(0, total - offset - length);
    if (omitted) context.notice(`${omitted} more are left out. Call again with offset=${offset + length}.`);
    return omitted;
  }
  if (!compact) {
    const items = fitting(
      rest.map((item) => ordered(item, keys)),
      maxBytes,
    );
    return JSON.stringify(json({ items, omitted: omittedAfter(items) }));
  }
  // An item takes two lines if it starts a file.
  const lines = within(asLines(rest.slice(0, MAX_RESULT_LINES / 2 - 1), form, context), maxBytes);
  omittedAfter(lines);
  return [...(heading ? [oneLine(heading)] : []), ...(lines.length ? lines : ["None"])].join("\n");
}
