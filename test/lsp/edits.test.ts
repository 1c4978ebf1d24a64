// @versions
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { ALL, EDIT, SAVE, startEditor } from "../support/editor.ts";
import { scripted, started, whileHeld } from "../support/lsp.ts";

const files = { "a.txt": "one\ntwo\n", "b.txt": "one\n", ".env": "one\n" };
const NOW = { wait_ms: 0 };

/** A server with these handlers, as script text. `put` makes an edit that replaces the start of a line. */
function start(handlers: string, options: Record<string, unknown> = EDIT, init = "") {
  const server = scripted(`
    const put = (name, line, newText) =>
      ({ textDocument: { uri: server.uri(name), version: null }, edits: [{ range: server.range(line, 0, 3), newText }] });
    const edit = (...documentChanges) => ({ documentChanges });
    return {
      capabilities: { renameProvider: true, documentFormattingProvider: true, codeActionProvider: { resolveProvider: true },
        executeCommandProvider: { commands: ["run", "gopls.apply_fix"] },
        diagnosticProvider: { interFileDependencies: false, workspaceDiagnostics: false },
        workspace: { fileOperations: { didRename: { filters: [{ pattern: { glob: "**/*.txt" } }] } } } },
      "textDocument/diagnostic": () => ({ kind: "full", items: [] }),
      "codeAction/resolve": (action) => action,
      ${handlers} }`);
  return startEditor({ files, open: ["b.txt", "a.txt"], init: `${init}\n${started(server)}`, options });
}

const renaming = (answer: string) => `async "textDocument/rename"() { ${answer} },`;
const offering = (action: string) => `"textDocument/codeAction": () => [{ title: "Fix", ${action} }],`;
const applying = (edit: string) =>
  `async "workspace/executeCommand"() { await server.request("workspace/applyEdit", { edit: ${edit} }) },`;
const command = (name: string) => `command: { title: "", command: "${name}" }`;
const RENAME = { line: 1, symbol: "one", new_name: "new", ...NOW };
const FIX = { line: 1, title: "Fix" };

test.each([
  ["rename_symbol", RENAME, "a.txt"],
  ["rename_symbol", RENAME, "b.txt"],
  ["format_buffer", NOW, "a.txt"],
  ["apply_code_action", FIX, "a.txt"],
])("%s is STALE if the user types meanwhile (%j, in %s)", async (tool, args, typedIn) => {
  const both = 'edit(put("a.txt", 0, "new"), put("b.txt", 0, "new"))';
  const { agent, nvim } = await start(`
    ${renaming(`await server.hold(); return ${both}`)} ${offering("")}
    async "codeAction/resolve"(action) { await server.hold(); return { ...action, edit: ${both} } },
    async "textDocument/formatting"() { await server.hold(); return put("a.txt", 0, "new").edits },`);
  const answer = agent.fails("STALE", tool, args);
  await whileHeld(nvim, () => nvim.type(`:buffer ${typedIn}<CR>Imine <Esc>`));
  expect(await answer).toContain(typedIn);
  expect([...(await nvim.lines("a.txt")), ...(await nvim.lines("b.txt"))].join()).not.toContain("new");
});

test("a rename is STALE if the user types during each attempt in a file that it does not name", async () => {
  const { agent, nvim } = await start(
    renaming('await server.request("type"); return edit(put("a.txt", 0, "new"))'),
    EDIT,
    `_G.handlers = { type = function() return vim.fn.appendbufline("b.txt", 0, "one") end }`,
  );
  expect(await agent.fails("STALE", "rename_symbol", RENAME)).toContain("b.txt");
  expect(await nvim.lines()).toEqual(["one", "two"]);
});

test.each([
  ["no edits", "null", "NOT_FOUND"],
  ["an empty edit", "({ changes: {} })", "NOT_FOUND"],
  ["a secret", 'edit(put("a.txt", 0, "new"), put(".env", 0, "new"))', "PATH_NOT_ALLOWED"],
  ["a file outside roots", 'edit(put("a.txt", 0, "new"), put("../home/x.txt", 0, "new"))', "PATH_NOT_ALLOWED"],
  ["a URL", '({ changes: { "term://true": put("a.txt", 0, "new").edits } })', "PATH_NOT_ALLOWED"],
  [
    "a move onto a secret",
    'edit({ kind: "rename", oldUri: server.uri("a.txt"), newUri: server.uri(".env.local") })',
    "PATH_NOT_ALLOWED",
  ],
  ["an overwrite", 'edit({ kind: "create", uri: server.uri("b.txt"), options: { overwrite: true } })', "CONFLICT"],
  [
    "edits that overlap",
    '({ changes: { [server.uri("a.txt")]: [0, 1].flatMap(() => put("", 0, "x").edits) } })',
    "EDITOR_ERROR",
  ],
])("a rename that yields %s is an error, and changes nothing", async (_, answer, code) => {
  const { agent, nvim, project } = await start(renaming(`return ${answer}`), SAVE);
  await nvim.set("roots", [project.project]);
  await agent.fails(code, "rename_symbol", RENAME);
  await agent.fails(code, "preview_rename", { line: 1, new_name: "new" });
  expect(await agent.json("list_buffers")).toMatchObject([{ modified: false }, { modified: false }]);
  for (const [name, content] of Object.entries(files)) expect(project.read(name)).toBe(content);
});

test.each([
  [
    "create",
    '{ kind: "create", uri: server.uri("c.txt") }, put("c.txt", 0, "new\\n")',
    { "b.txt": "one\n", "c.txt": "new\n" },
  ],
  [
    "move",
    '{ kind: "rename", oldUri: server.uri("b.txt"), newUri: server.uri("c.txt") }, put("c.txt", 0, "new")',
    { "c.txt": "new\n" },
  ],
  ["delete", '{ kind: "delete", uri: server.uri("b.txt") }', {}],
])("a workspace edit that would %s a file needs save, and is undone in one call", async (_, steps, after) => {
  const { agent, nvim, project } = await start(renaming(`return edit(put("a.txt", 0, "new"), ${steps})`));
  const onDisk = () =>
    Object.fromEntries(
      ["a.txt", "b.txt", "c.txt"]
        .filter((name) => existsSync(project.path(name)))
        .map((name) => [name, project.read(name)]),
    );
  const before = onDisk();
  expect(await agent.fails("PERMISSION_DENIED", "rename_symbol", RENAME)).toContain("allow_save");
  expect(await nvim.lines()).toEqual(["one", "two"]);
  await nvim.set("allow_save", 1);
  await agent.ok("rename_symbol", RENAME);
  expect(onDisk()).toEqual({ "a.txt": "new\ntwo\n", ...after });
  await agent.ok("undo_change", { save: true, ...NOW });
  expect(onDisk()).toEqual(before);
});

test.each([
  ["codeAction/resolve", `${offering("")} "codeAction/resolve": (action) => ({ ...action, edit: EDIT }),`],
  ["workspace/applyEdit", offering(command("gopls.apply_fix")) + applying("EDIT")],
])("an edit through %s is gated, journalled and reviewable", async (_, handlers) => {
  const { agent, nvim } = await start(handlers.replace("EDIT", 'edit(put("a.txt", 0, "new"), put("b.txt", 0, "new"))'));
  await nvim.set("deny", ["b.txt"]);
  await agent.fails("PATH_NOT_ALLOWED", "apply_code_action", FIX);
  expect([await nvim.lines("a.txt"), await nvim.lines("b.txt")]).toEqual([["one", "two"], ["one"]]);
  await nvim.set("deny", [".env"]);
  expect(await agent.ok("apply_code_action", FIX)).toContain("Applied Fix\nChange 1: not saved");
  expect([await nvim.lines("a.txt"), await nvim.lines("b.txt")]).toEqual([["new", "two"], ["new"]]);
  await nvim.command("McpServerReject!");
  expect([await nvim.lines("a.txt"), await nvim.lines("b.txt")]).toEqual([["one", "two"], ["one"]]);
});

test("an unknown command needs execute before anything applies; its edit and the action's are one change", async () => {
  const action = offering(`edit: edit(put("a.txt", 0, "new")), ${command("run")}`);
  const { agent, nvim } = await start(action + applying('edit(put("a.txt", 0, "newer"), put("b.txt", 0, "too"))'));
  expect(await agent.fails("PERMISSION_DENIED", "apply_code_action", FIX)).toContain("allow_execute");
  expect(await nvim.lines()).toEqual(["one", "two"]);
  await nvim.set("allow_execute", 1);
  await agent.ok("apply_code_action", FIX);
  expect([await nvim.lines("a.txt"), await nvim.lines("b.txt")]).toEqual([["newer", "two"], ["too"]]);
  expect((await agent.json("list_changes")).items).toHaveLength(1);
  await agent.ok("undo_change");
  expect([await nvim.lines("a.txt"), await nvim.lines("b.txt")]).toEqual([["one", "two"], ["one"]]);
});

test("when an action's command fails after its edit, the result says both", async () => {
  const action = offering(`edit: edit(put("a.txt", 0, "new")), ${command("run")}`);
  const { agent } = await start(`${action} "workspace/executeCommand"() { throw new Error("broken") },`, ALL);
  const { text, notices } = await agent.call("apply_code_action", FIX);
  expect(text).toContain("Change 1: not saved");
  expect(notices).toMatch(/The edit was made, but.*broken/);
  expect(notices).not.toContain("Nothing was changed");
});

test("a plugin's command, which may prompt, is left to the user", async () => {
  const { agent, nvim } = await start(
    offering(command("run")),
    ALL,
    "vim.lsp.commands.run = function() vim.g.ran = 1 end",
  );
  expect(await agent.fails("EDITOR_ERROR", "apply_code_action", FIX)).toContain("Ask the user");
  expect(await nvim.eval("exists('g:ran')")).toBe(0);
});

test("the user's own commands still edit as Neovim has them do", async () => {
  const { agent, nvim } = await start(offering(command("run")) + applying('edit(put("a.txt", 1, "xnew"))'), ALL);
  await agent.ok("apply_code_action", FIX);
  await nvim.lua("vim.lsp.buf_request(0, 'workspace/executeCommand', { command = 'run' }, function() end)");
  await expect.poll(() => nvim.lines()).toEqual(["one", "xneww"]);
  expect((await agent.json("list_changes")).items).toHaveLength(1);
});

test("an index that no longer means the listed action is STALE, and a title must match one action", async () => {
  const { agent } = await start(`"textDocument/codeAction": () => (server.asked = !server.asked)
    ? [{ title: "Fix a" }, { title: "Fix b" }, { title: "Off", disabled: { reason: "no" } }] : [{ title: "Fix b" }],`);
  expect((await agent.json("list_code_actions", { line: 1 })).items).toEqual([
    { index: 1, title: "Fix a" },
    { index: 2, title: "Fix b" },
  ]);
  await agent.fails("STALE", "apply_code_action", { line: 1, index: 1 });
  await agent.fails("AMBIGUOUS", "apply_code_action", FIX);
  await agent.fails("INVALID_ARGUMENT", "apply_code_action", { line: 1 });
});

test("servers hear of a move, and an edit that one sends back unasked is refused", async () => {
  const { agent, nvim } = await start(
    `async "workspace/didRenameFiles"({ files }) {
      const { applied } = await server.request("workspace/applyEdit", { edit: edit(put(".env", 0, "new")) });
      server.notify("heard", { applied, to: files[0].newUri });
    },`,
    SAVE,
    "_G.handlers = { heard = function(_, params) vim.g.heard = params end }",
  );
  await agent.ok("manage_file", { action: "move", path: "b.txt", new_path: "c.txt", ...NOW });
  await expect
    .poll(() => nvim.lua("return vim.g.heard"))
    .toEqual({ applied: false, to: expect.stringContaining("c.txt") });
});

test("a range is kept to with a server that formats only whole files", async () => {
  const edits =
    '[{ range: { start: { line: 0, character: 0 }, end: { line: 2, character: 0 } }, newText: "ONE\\nTWO\\n" }]';
  const { agent, nvim } = await start(`"textDocument/formatting": () => ${edits},`);
  await agent.ok("format_buffer", { start_line: 2, end_line: 2 });
  expect(await nvim.lines()).toEqual(["one", "TWO"]);
});

test("conform.nvim comes before the server, and its failure changes nothing", async () => {
  // No registry ships conform.nvim, so this has the two functions of it that are used.
  const conform = `package.loaded.conform = {
    list_formatters_to_run = function() return { { name = "upper" } } end,
    format_lines = function(_, lines, _, done)
      vim.schedule(function() done(vim.g.problem and { message = vim.g.problem }, vim.tbl_map(string.upper, lines)) end)
    end }`;
  const { agent, nvim } = await start("", EDIT, `${conform}\nvim.g.problem = "bad syntax"`);
  expect(await agent.fails("EDITOR_ERROR", "format_buffer")).toContain("bad syntax");
  await nvim.command("unlet g:problem");
  expect(await agent.ok("format_buffer")).toContain("Formatted with upper");
  expect(await nvim.lines()).toEqual(["ONE", "TWO"]);
});
