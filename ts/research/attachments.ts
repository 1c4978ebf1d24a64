// Which `@path` files are attached. The CLI drops some in silence, and `filesAccessed` would then be false.
// Those are only named in the prompt: the model reads them by itself, or is told why it cannot.
import { existsSync } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import { join, relative } from "node:path";
import { ignoredByGit } from "./files.ts";
import type { Mention } from "./types.ts";

const MAX_BYTES = 2 * 1024 * 1024;
/** The CLI reads the name of an attachment as a glob and as a URL. */
const MISREAD = /[*?[\]{}()!%\\\p{Cc}]/u;
const DROPPED_FOLDER =
  /(^|\/)(node_modules|bower_components|dist|build|coverage|__pycache__|\.(git|svn|hg|vscode|idea))\//i;
const DROPPED_ENDING = /\.(bin|dat|obj|lib|[ao])$/i;

async function isPlainText(path: string): Promise<boolean> {
  try {
    return (await stat(path)).size <= MAX_BYTES && !(await readFile(path)).includes(0);
  } catch {
    return false;
  }
}

export async function chooseAttachments(root: string, mentions: Mention[], signal: AbortSignal) {
  const paths = [...new Set(mentions.map(({ path }) => path))];
  const ignored = await ignoredByGit(root, paths, signal);
  const attached = new Set<string>();
  if (existsSync(join(root, ".geminiignore"))) return { attached, ignored };
  for (const { path, file } of mentions) {
    const dropped = MISREAD.test(path) || DROPPED_FOLDER.test(relative(root, path)) || DROPPED_ENDING.test(path);
    if (file && !dropped && !ignored.includes(path) && (await isPlainText(path))) attached.add(path);
  }
  return { attached, ignored };
}
