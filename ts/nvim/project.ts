import { existsSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

function real(directory: string): string {
  try {
    return realpathSync.native(directory);
  } catch {
    return resolve(directory);
  }
}

/** The nearest git work tree, or else the directory itself. A linked work tree has a file for its `.git`. */
function projectOf(directory: string): string {
  const start = real(directory);
  for (let folder = start; ; folder = dirname(folder)) {
    if (existsSync(join(folder, ".git"))) return folder;
    if (dirname(folder) === folder) return start;
  }
}

export function isSameProject(one: string, other: string): boolean {
  return one === other || projectOf(one) === projectOf(other);
}
