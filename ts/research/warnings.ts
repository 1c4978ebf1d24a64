import { basename, relative } from "node:path";
import { literal } from "./deny.ts";
import type { Project } from "./project.ts";

export const MAX_WARNINGS_BYTES = 5000;

/** The first of `items` that fit in `maxBytes` of JSON. */
export function within<Item>(items: Item[], maxBytes: number): Item[] {
  let bytes = 0;
  const firstTooMany = items.findIndex((item) => {
    bytes += Buffer.byteLength(JSON.stringify(item)) + 1;
    return bytes > maxBytes;
  });
  return firstTooMany < 0 ? items : items.slice(0, firstTooMany);
}

/** One warning about some names, or none if there are none. */
export function warning(text: string, names: string[]): string[] {
  const shown = within(names, 1000);
  const more = shown.length < names.length ? ` (${names.length - shown.length} more)` : "";
  return names.length ? [`${text}: ${shown.join(", ")}${more}`] : [];
}

/** For the unsaved files that Gemini read, or that its answer names. */
export function unsavedWarning({ root, unsaved }: Project, read: string[], answer = ""): string[] {
  const named = (name: string) => new RegExp(String.raw`(?<![\w.-])${literal(basename(name))}(?!\w)`).test(answer);
  const stale = unsaved.map((path) => relative(root, path)).filter((name) => read.includes(name) || named(name));
  return warning("Gemini read the disk, but these have unsaved changes, which get_buffer shows", stale);
}
