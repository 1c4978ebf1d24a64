// @heavy
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { EDIT, SAVE, startEditor } from "../support/editor.ts";
import { enabled, LONG, LUA, PYRIGHT, started, TSCONFIG, TYPESCRIPT } from "../support/lsp.ts";

const files = {
  "tsconfig.json": TSCONFIG,
  "base.ts": "export const two = 2;\n",
  "lib.ts": 'import { two } from "./base";\nexport function double(n: number) {\n  return n * two;\n}\n',
  "app.ts": '\ufeffimport { double } from "./lib";\r\nexport const s = ["😀é", double(1)];',
};
const start = (options: Record<string, unknown>, more = {}) =>
  startEditor({ files: { ...files, ...more }, open: ["lib.ts"], init: started(TYPESCRIPT), options });
const RENAME = { symbol: "double", new_name: "twice" };

test("a rename is previewed, made in a file that is not open, and undone to the byte", async () => {
  const { agent, nvim, project } = await start({});
  const preview = await agent.ok("preview_rename", RENAME);
  expect(preview).toContain(`--- ${project.path("app.ts")}\n+++ ${project.path("app.ts")}\n@@`);
  expect(preview).toContain("\n-export function double(n: number) {\n+export function twice(n: number) {\n");
  expect(await agent.json("list_buffers")).toMatchObject([{ modified: false }]);
  await agent.fails("PERMISSION_DENIED", "rename_symbol", RENAME);
  await nvim.set("allow_edit", 1);
  await agent.fails("PERMISSION_DENIED", "rename_symbol", { ...RENAME, save: true });
  await nvim.set("allow_save", 1);

  const result = await agent.ok("rename_symbol", { ...RENAME, save: true, ...LONG });
  expect(result).toContain("Renamed to twice: 3 edits in 2 files\nChange 1: saved");
  expect(result).toContain(`${project.path("app.ts")}: 2 edits, lines 1-2`);
  expect(result).toContain("Diagnostics complete: 0 new, 0 fixed");
  expect(project.read("app.ts")).toBe(files["app.ts"].replaceAll("double", "twice"));
  expect((await agent.json("list_changes")).items).toMatchObject([{ tool: "rename_symbol", state: "pending" }]);
  await agent.ok("undo_change", { save: true });
  for (const [name, content] of Object.entries(files)) expect(project.read(name)).toBe(content);

  await agent.fails("NOT_FOUND", "rename_symbol", { line: 3, symbol: "return", new_name: "x" });
  await agent.fails("NOT_FOUND", "rename_symbol", { ...RENAME, new_name: "double" });
  await agent.fails("INVALID_ARGUMENT", "rename_symbol", { ...RENAME, new_name: "a\nb" });
});

test("a rename, its preview and a move that reach a denied file are refused whole", async () => {
  const { agent, nvim, project } = await start({ ...SAVE, deny: ["app.ts"] });
  expect(await agent.fails("PATH_NOT_ALLOWED", "preview_rename", RENAME)).not.toContain("😀");
  await agent.fails("PATH_NOT_ALLOWED", "rename_symbol", RENAME);
  await agent.fails("PATH_NOT_ALLOWED", "manage_file", { action: "move", path: "lib.ts", new_path: "x.ts" });
  expect(await nvim.eval("&modified")).toBe(0);
  expect(project.read("lib.ts")).toBe(files["lib.ts"]);
});

test("a move updates the imports in both directions, and one undo takes it all back", async () => {
  const { agent, nvim, project } = await startEditor({ files, init: enabled(TYPESCRIPT), options: SAVE });
  const move = { action: "move", path: "lib.ts", new_path: "sub/math.ts", ...LONG };
  const result = await agent.ok("manage_file", move);
  expect(result).toMatch(/Change 1: saved[\s\S]*Diagnostics complete: 0 new, 0 fixed/);
  expect(project.read("app.ts")).toBe(files["app.ts"].replace("./lib", "./sub/math"));
  expect(project.read("sub/math.ts")).toBe(files["lib.ts"].replace("./base", "../base"));
  expect(await agent.ok("undo_change", LONG)).toContain("Diagnostics complete: 0 new, 0 fixed");
  for (const [name, content] of Object.entries(files)) expect(project.read(name)).toBe(content);
  expect(existsSync(project.path("sub"))).toBe(false);

  await agent.ok("manage_file", move);
  await nvim.command("McpServerUndo");
  for (const [name, content] of Object.entries(files)) expect(project.read(name)).toBe(content);
  expect(await agent.json("get_diagnostics", LONG)).toEqual({ status: "complete", diagnostics: [] });
});

test("TypeScript's fixes and refactorings are listed and applied", async () => {
  const source = "export function f() {\n  return double(1 + 2);\n}\n";
  const { agent, nvim } = await start(EDIT, { "new.ts": source });
  const use = { buffer_path: "new.ts", line: 2, symbol: "double" };
  await agent.ok("get_diagnostics", { buffer_path: "new.ts", ...LONG });
  const { items } = await agent.json("list_code_actions", use);
  const fix = items.find(({ title }: { title: string }) => title.startsWith("Add import"));
  expect(fix).toMatchObject({ kind: "quickfix" });
  expect(await agent.ok("apply_code_action", { ...use, index: fix.index, ...LONG })).toContain("0 new, 1 fixed");
  expect((await nvim.lines("new.ts"))[0]).toBe('import { double } from "./lib";');

  // This one edits through workspace/applyEdit, and then asks the editor to prompt for a name.
  const line = { buffer_path: "new.ts", line: 4 };
  await agent.ok("get_buffer", { buffer_path: "new.ts" });
  expect(await agent.fails("NOT_FOUND", "apply_code_action", { ...line, title: "absent" })).toContain("1: ");
  await agent.ok("apply_code_action", { ...line, title: "function in module scope", ...LONG });
  expect((await nvim.lines("new.ts")).join("\n")).toContain("function newFunction()");
  expect(await nvim.mode()).toEqual({ mode: "n", blocking: false });
  await agent.ok("undo_change");
  await agent.ok("undo_change");
  expect(`${(await nvim.lines("new.ts")).join("\n")}\n`).toBe(source);
});

test("a refactoring that makes a new file needs save, and touches no disk without it", async () => {
  const { agent, nvim, project } = await start(EDIT);
  const move = { line: 2, end_line: 4, title: "Move to a new file", ...LONG };
  expect(await agent.fails("PERMISSION_DENIED", "apply_code_action", move)).toContain("allow_save");
  expect(existsSync(project.path("double.ts"))).toBe(false);
  await nvim.set("allow_save", 1);
  expect(await agent.ok("apply_code_action", move)).toContain("Change 1: saved");
  expect(project.read("double.ts")).toContain("export function double");
  expect(project.read("app.ts")).toContain('"./double"');
  await agent.ok("undo_change", { save: true });
  expect(existsSync(project.path("double.ts"))).toBe(false);
  for (const [name, content] of Object.entries(files)) expect(project.read(name)).toBe(content);
});

test("TypeScript formats some lines or all, and sorts imports", async () => {
  const source = 'import { double } from "./lib";\nimport { two } from "./base";\ndouble(  two  );\ndouble(  two  );\n';
  const { agent, nvim } = await start(EDIT, { "ugly.ts": source });
  const buffer = { buffer_path: "ugly.ts" };
  expect(await agent.ok("format_buffer", { ...buffer, start_line: 4 })).toContain("Formatted with ts_ls\nChange 1");
  expect((await nvim.lines("ugly.ts")).slice(2)).toEqual(["double(  two  );", "double(two);"]);
  await agent.ok("format_buffer", buffer);
  expect(await agent.ok("format_buffer", buffer)).toContain("Already formatted");
  await agent.fails("INVALID_ARGUMENT", "format_buffer", { ...buffer, start_line: 9 });
  await agent.ok("apply_code_action", { ...buffer, line: 1, title: "Organize Imports" });
  expect((await nvim.lines("ugly.ts"))[0]).toContain("./base");
});

test.each([
  ["pyright", PYRIGHT, "lib.py", "def greet(): pass\n", "app.py", 'from lib import greet\ns = "😀é"; greet()\n'],
  ["lua-language-server", LUA, "lib.lua", "function greet() end\n", "app.lua", 'local s = "😀é"; greet()\n'],
])("%s renames across files from a cold start, and a move raises no prompt", async (_, server, lib, one, app, two) => {
  const { agent, nvim, project } = await startEditor({
    files: { [lib]: one, [app]: two },
    init: enabled(server),
    options: SAVE,
  });
  await agent.ok("rename_symbol", { buffer_path: lib, symbol: "greet", new_name: "hail", save: true });
  expect(project.read(app)).toBe(two.replaceAll("greet", "hail"));
  const { notices } = await agent.call("manage_file", { action: "move", path: lib, new_path: `new_${lib}` });
  expect(notices).toContain("No language server offers to update imports");
  expect((await agent.json("get_diagnostics", LONG)).status).toBe("complete");
  expect(await nvim.mode()).toEqual({ mode: "n", blocking: false });
});

test("a move updates the imports of a .tsx file, which Neovim 0.10's globs miss", async () => {
  const { agent, project } = await startEditor({
    files: {
      "tsconfig.json": '{"compilerOptions":{"jsx":"preserve"}}',
      "a.tsx": "export const a = 1;\n",
      "c.ts": 'export * from "./a";\n',
    },
    init: started({ ...TYPESCRIPT, filetypes: ["typescript", "typescriptreact"] }),
    options: SAVE,
  });
  await agent.ok("manage_file", { action: "move", path: "a.tsx", new_path: "b.tsx", wait_ms: 0 });
  expect(project.read("c.ts")).toBe('export * from "./b";\n');
});
