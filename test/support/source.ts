import { execFileSync } from "node:child_process";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { makeScratch } from "./editor.ts";
import { ROOT, type Scratch } from "./neovim.ts";

/** What a clone would hold, uncommitted work included. A test builds there, since the others use the checkout's build. */
export function copySource(folder = "."): Scratch {
  const source = makeScratch();
  const names = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: ROOT });
  for (const name of String(names).split("\0").filter(existsSync)) cpSync(name, source.path(join(folder, name)));
  return source;
}
