import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";

/** Each entry below a folder: a file's bytes, one character each, or null for a folder. */
export type Tree = Record<string, string | null>;

export function tree(folder: string): Tree {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" });
  const read = (path: string) => (statSync(path).isDirectory() ? null : readFileSync(path, "latin1"));
  return Object.fromEntries(names.map((name) => [name, read(join(folder, name))]));
}
