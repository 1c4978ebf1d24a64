import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { makeScratch } from "../support/editor.ts";
import type { Files } from "../support/neovim.ts";

const imports = (name: string) => `local other = require("mcp_server.${name}")\n`;

function check(files: Files) {
  const args = ["scripts/check-layers.mjs", makeScratch(files).project];
  const { status, stderr } = spawnSync(process.execPath, args, { encoding: "utf8" });
  return { status, problems: stderr.split("\n").filter(Boolean) };
}

test("imports that run downward, or one way within a layer, pass", () => {
  const files = {
    "ops/a.lua": imports("ops.b") + imports("call"),
    "ops/b.lua": imports("call"),
    "call/init.lua": imports("errors"),
    "errors.lua": "",
  };
  expect(check(files)).toEqual({ status: 0, problems: [] });
});

test.each([
  ["at the top", imports("ops.a")],
  ["inside a function", `return function()\n  ${imports("ops.a")}end`],
  ["through pcall", 'pcall(require, "mcp_server.ops.a")'],
  ["through package.loaded", 'return package.loaded["mcp_server.ops.a"]'],
  ["in a Vimscript string", `vim.cmd("call v:lua.require'mcp_server.ops.a'.run()")`],
  ["by a computed name", 'return require("mcp_server.ops." .. name)'],
])("an upward import %s is refused", (_, source) => {
  expect(check({ "call/init.lua": source, "ops/a.lua": "" })).toEqual({
    status: 1,
    problems: [expect.stringContaining("call imports ops.a, a higher layer")],
  });
});

test("a circle is refused with its whole path, even when a lazy import closes it", () => {
  const lazy = `return function()\n  ${imports("lsp.a")}end`;
  expect(check({ "lsp/a.lua": imports("lsp.b"), "lsp/b.lua": imports("lsp.c"), "lsp/c.lua": lazy })).toEqual({
    status: 1,
    problems: ["Import cycle: lsp.a -> lsp.b -> lsp.c -> lsp.a"],
  });
});

test("a module in no layer, and an import of a missing module, are refused", () => {
  expect(check({ "misc.lua": "" }).problems).toEqual([expect.stringContaining("misc is in no layer")]);
  expect(check({ "ops/a.lua": imports("ops.b") }).problems).toEqual(["ops.a imports ops.b, which does not exist."]);
});
