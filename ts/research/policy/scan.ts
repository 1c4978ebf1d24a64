// Looks through the project for what Gemini must not read. A policy sees a tool's arguments and never its
// results, so a search is safe only where it is known that it can meet no denied file.
import { readdir, realpath, stat } from "node:fs/promises";
import { join, relative } from "node:path";

/** The Gemini CLI itself reads nothing in these. */
export const UNREAD = new Set([".git", "node_modules"]);

export const CONTEXT_FILE = "GEMINI.md";

/** Paths are relative to the root. */
export interface Survey {
  /** Denied files and folders, but not what those folders hold. */
  denied: string[];
  /** Symlinks that could give a denied or outside file another name. */
  links: string[];
  /** The largest folders that hold no denied file. */
  cleanFolders: string[];
  /** Endings such as "ts" that no denied file has, the commonest first. */
  cleanEndings: string[];
  /** The GEMINI.md files outside denied folders. */
  contextFiles: string[];
}

export function isInside(root: string, path: string): boolean {
  return !/^\.\.(\/|$)/.test(relative(root, path));
}

/** Whether a symlink leads to a file in the root that is not denied. */
export async function leadsToAllowedFile(root: string, link: string, isDenied: (path: string) => boolean) {
  try {
    const target = await realpath(link);
    return isInside(root, target) && !isDenied(target) && (await stat(target)).isFile();
  } catch {
    return false;
  }
}

const endingOf = (name: string) => name.match(/\.(\w{1,10})$/)?.[1];

export async function survey(root: string, isDenied: (path: string) => boolean, signal: AbortSignal): Promise<Survey> {
  const denied: string[] = [];
  const links: string[] = [];
  const contextFiles: string[] = [];
  const endings = new Map<string, number>();
  const deniedEndings = new Set<string | undefined>();

  /** Returns the clean folders under `folder`, or nothing if all of it is clean. */
  async function visit(folder: string, inDenied: boolean): Promise<string[] | undefined> {
    signal.throwIfAborted();
    const cleanFolders: string[][] = [];
    let clean = !inDenied;
    for (const entry of await readdir(join(root, folder), { withFileTypes: true }).catch(() => [])) {
      if (UNREAD.has(entry.name)) continue;
      const name = folder ? `${folder}/${entry.name}` : entry.name;
      const path = join(root, name);
      const refused = isDenied(path);
      const ending = endingOf(entry.name);
      if (entry.name === CONTEXT_FILE && !inDenied) contextFiles.push(name);
      if (refused) {
        clean = false;
        deniedEndings.add(ending?.toLowerCase());
        if (!inDenied) denied.push(name);
      } else if (entry.isSymbolicLink() && !(await leadsToAllowedFile(root, path, isDenied))) {
        links.push(name);
      } else if (ending) {
        endings.set(ending, (endings.get(ending) ?? 0) + 1);
      }
      if (entry.isDirectory()) {
        const inner = await visit(name, refused);
        clean &&= !inner;
        // To git grep, a pattern that matches a folder matches all in it.
        if (inner) deniedEndings.add(ending?.toLowerCase());
        cleanFolders.push(inner ?? [name]);
      }
    }
    return clean ? undefined : cleanFolders.flat();
  }

  const cleanFolders = (await visit("", false)) ?? [];
  const cleanEndings = [...endings]
    .filter(([ending]) => !deniedEndings.has(ending.toLowerCase()))
    .sort(([, a], [, b]) => b - a)
    .map(([ending]) => ending);
  return { denied, links, cleanFolders, cleanEndings, contextFiles };
}
