import type { ToolContext } from "../define/record.ts";
import { fitting } from "./cut.ts";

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
}

/**
 * One page of a list as a result, with a notice of how to get the next.
 * `found` is the whole list, or the part that starts at `offset` with the length of the whole.
 */
export function list<Item extends object>(
  found: Item[] | { items: Item[]; total: number },
  { keys, offset = 0, json = (page) => page }: ListForm<Item>,
  context: ToolContext,
): string {
  const rest = Array.isArray(found) ? { items: found.slice(offset), total: found.length } : found;
  const items = fitting(rest.items.map((item) => ordered(item, keys)));
  const omitted = Math.max(0, rest.total - offset - items.length);
  if (omitted) context.notice(`${omitted} more are left out. Call again with offset=${offset + items.length}.`);
  return JSON.stringify(json({ items, omitted }));
}
