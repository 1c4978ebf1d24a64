import { existsSync, readFileSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve, sep } from "node:path";

export function real(directory: string): string {
  try {
    return realpathSync.native(directory);
  } catch {
    return resolve(directory);
  }
}

/** A linked work tree has a file for its `.git`. One in the home folder holds dotfiles, and is no project. */
export function workTreeOf(directory: string): string | undefined {
  const home = real(homedir());
  for (let folder = real(directory); folder !== home; folder = dirname(folder)) {
    if (existsSync(join(folder, ".git"))) return folder;
    if (dirname(folder) === folder) break;
  }
}

const projectOf = (directory: string) => workTreeOf(directory) ?? real(directory);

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

/** As `isSameProject`, but outside git a folder below `start` counts too. */
export function isWithinProject(directory: string, start: string): boolean {
  if (isSameProject(directory, start)) return true;
  return !workTreeOf(directory) && real(directory).startsWith(real(start) + sep);
}
