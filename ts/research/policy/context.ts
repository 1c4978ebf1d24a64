// The Gemini CLI sends each GEMINI.md, and the files that it imports with `@path`, without asking the policy.
import { existsSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { ToolError } from "../../errors.ts";
import { textOf, withParents } from "../gemini/environment.ts";
import { CONTEXT_FILE, isInside } from "./scan.ts";

/** The CLI's own limit. */
const MAX_DEPTH = 5;

/** Throws if the CLI would send a denied or outside file as context. `found` are those in the root, from there. */
export async function checkContextFiles(root: string, found: string[], isDenied: (path: string) => boolean) {
  // The CLI also looks above the root, up to the top of the repository.
  const parents = withParents(root);
  const above = parents.slice(1, parents.findIndex((folder) => existsSync(join(folder, ".git"))) + 1);
  const top = above.at(-1) ?? root;
  const seen = new Set<string>();
  const starts = [...found.map((name) => join(root, name)), ...above.map((folder) => join(folder, CONTEXT_FILE))];
  const queue = starts.map((path) => ({ path, start: path, depth: 0 }));
  for (const { path, start, depth } of queue) {
    const real = seen.has(path) ? undefined : await realpath(path).catch(() => undefined);
    seen.add(path);
    // The CLI itself refuses an import from outside, but follows a GEMINI.md that is a symlink.
    if (!real || (depth > 0 && !isInside(top, real))) continue;
    if (!isInside(top, real) || isDenied(path) || isDenied(real)) {
      const why = isInside(top, real) ? "g:mcp_server_deny covers it" : "it is outside the project";
      const cause = `The Gemini CLI would send ${real} as context, through ${start}, and ${why}.`;
      throw new ToolError("PATH_NOT_ALLOWED", cause, "change that file");
    }
    if (depth === MAX_DEPTH) continue;
    for (const [name] of (await textOf(real)).matchAll(/(?<=(?:^|\s)@)[^ \t\r\n]+/g)) {
      queue.push({ path: resolve(dirname(path), name), start, depth: depth + 1 });
    }
  }
}
