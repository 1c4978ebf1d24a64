import { existsSync, readFileSync, realpathSync } from "node:fs";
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

/** The folder that all work trees of a repository share. */
function repositoryOf(project: string): string {
  const own = join(project, ".git");
  try {
    const linked = resolve(project, readFileSync(own, "utf8").replace("gitdir:", "").trim());
    return real(resolve(linked, readFileSync(join(linked, "commondir"), "utf8").trim()));
  } catch {
    return own;
  }
}

/** Two work trees of one repository hold the same relative paths, so an edit would land in the wrong one unnoticed. */
export function areSiblingWorkTrees(one: string, other: string): boolean {
  if (one === other) return false;
  const [first, second] = [projectOf(one), projectOf(other)];
  return first !== second && repositoryOf(first) === repositoryOf(second);
}

export function isSameProject(one: string, other: string): boolean {
  return one === other || projectOf(one) === projectOf(other);
}
