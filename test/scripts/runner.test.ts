import { execFile } from "node:child_process";
import { linkSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { makeScratch } from "../support/editor.ts";
import { ROOT } from "../support/neovim.ts";

const node = (...args: string[]) => promisify(execFile)(process.execPath, args);

test("a filter that matches no file fails, even beside one that does", async () => {
  await expect(node("scripts/test.mjs", "runner", "nonesuch")).rejects.toMatchObject({
    code: 1,
    stderr: 'No test file has "nonesuch" in its path.\n',
  });
});

test("two installs at once fill a folder once, and a later one leaves hard links to it alone", async () => {
  const scratch = makeScratch();
  const script = `
    import { appendFileSync, mkdirSync } from "node:fs";
    import { installOnce } from "${pathToFileURL(join(ROOT, "scripts/install-once.mjs"))}";
    const [, folder, contents] = process.argv;
    installOnce(folder, contents, () => {
      if (contents === "broken") process.exit(1);
      mkdirSync(folder);
      appendFileSync(folder + ".log", contents);
    });`;
  const install = (contents: string) => node("--input-type=module", "-e", script, scratch.path("tool"), contents);
  await expect(install("broken")).rejects.toMatchObject({ code: 1 });
  await Promise.all([install("one"), install("one")]);
  linkSync(scratch.path("tool/.installed"), scratch.path("shared"));
  await install("two");
  expect([scratch.read("tool.log"), scratch.read("shared")]).toEqual(["onetwo", "one"]);
  expect(readdirSync(scratch.project)).toEqual(["shared", "tool", "tool.log"]);
});
