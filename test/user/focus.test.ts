// @versions
// Calls that show something, while the user has paused in the middle of their own work.
import { expect, test } from "vitest";
import { ALL, numbered, startEditor } from "../support/editor.ts";
import { type Neovim, until } from "../support/neovim.ts";

const files = { "a.txt": numbered(200), "b.txt": "bee\n" };
const start = () => startEditor({ files, open: ["a.txt"], options: ALL, livedIn: true });
const list = { entries: [{ filename: "b.txt", line: 1, text: "here" }], open: true };

const place = (nvim: Neovim) => nvim.eval("[mode(1), win_getid(), bufnr(), getpos('.'), getpos('v')]");
const isShown = (nvim: Neovim, name: string) => nvim.eval(`len(win_findbuf(bufnr('${name}'))) > 0`);
const setFocus = (nvim: Neovim, gained: boolean) => nvim.api.request("nvim_ui_set_focus", [gained]);

test.each([
  ["Insert mode", "A", "i"],
  ["a snippet's placeholder", "$vh<C-g>", "s"],
  ["a terminal", ":vsplit | terminal cat<CR>i", "t"],
  ["a picker", "<F2>", "i"],
])("a user who pauses in %s stays there, and the agent is told", async (_, keys, mode) => {
  const { nvim, agent } = await start();
  await nvim.type(keys);
  await until(async () => (await nvim.mode()).mode === mode);
  const before = await place(nvim);
  for (const [tool, args] of [
    ["open_file", { path: "b.txt", line: 1 }],
    ["open_file", { path: "b.txt", split: "tab" }],
    ["show_diff", { content_a: "a", content_b: "b" }],
  ] as const) {
    expect(await agent.call(tool, args)).toMatchObject({ code: undefined, notices: expect.stringContaining("stays") });
    expect(await place(nvim), tool).toEqual(before);
  }
  expect([await isShown(nvim, "b.txt"), await nvim.eval("tabpagenr('$')")]).toEqual([1, 3]);
  await agent.ok("set_quickfix_list", list);
  await agent.ok("execute_command", { command: "edit c.txt" });
  expect([await place(nvim), await isShown(nvim, "c.txt")]).toEqual([before, 1]);
  await nvim.type("ddu");
  await expect.poll(() => nvim.eval("getline(1)")).toMatch(/ddu$/);
  expect(await nvim.lines("b.txt")).toEqual(["bee"]);
});

test("the cursor and the buffer of an insert are the user's, until they go to another program", async () => {
  const { nvim, agent, project } = await start();
  await nvim.type("A");
  const refusals = await Promise.all([
    agent.fails("EDITOR_BUSY", "set_cursor", { line: 9 }),
    agent.fails("EDITOR_BUSY", "close_buffer"),
    agent.fails("EDITOR_BUSY", "manage_file", { action: "delete", path: "a.txt" }),
  ]);
  for (const text of refusals) expect(text).toContain("Insert mode");
  expect([await nvim.eval("[mode(), line('.')]"), project.read("a.txt")]).toEqual([["i", 1], files["a.txt"]]);

  await setFocus(nvim, false);
  await agent.ok("set_cursor", { line: 9 });
  expect(await nvim.eval("[mode(), line('.')]")).toEqual(["n", 9]);

  // A key shows that they are back, even if the terminal does not say so.
  await nvim.type("A");
  await agent.ok("open_file", { path: "b.txt" });
  expect(await nvim.eval("[mode(), expand('%:t')]")).toEqual(["i", "a.txt"]);
});

test("a window that opens without the focus keeps the selection, the undo step and the previous window", async () => {
  const { nvim, agent } = await start();
  async function openWindows() {
    await agent.ok("set_quickfix_list", list);
    await agent.ok("show_diff", { content_a: "a", content_b: "b", focus: false });
    await agent.ok("open_file", { path: "b.txt", focus: false });
    await agent.ok("close_buffer", { buffer_path: "b.txt" });
  }
  await nvim.type(":vsplit<CR>jVj");
  const before = [await place(nvim), await nvim.eval("win_getid(winnr('#'))")];
  await openWindows();
  expect([await place(nvim), await nvim.eval("win_getid(winnr('#'))")]).toEqual(before);

  await nvim.type("<Esc>:cclose<CR>ggAone");
  await openWindows();
  await nvim.type("two<Esc>u");
  expect((await nvim.lines())[0]).toBe("line 1");
});

test("with splitkeep=screen, a window that opens below leaves the cursor on its line, and in view", async () => {
  const { nvim, agent } = await start();
  for (const [tool, args] of [
    ["set_quickfix_list", list],
    ["set_location_list", list],
    ["open_file", { path: "b.txt", split: "horizontal", focus: false }],
    ["run_in_terminal", { command: "true" }],
    ["open_file", { path: "b.txt", split: "horizontal" }],
  ] as const) {
    await nvim.command("only | execute 'normal! 100G$zb' | clearjumps | redraw");
    await agent.ok(tool, args);
    await nvim.command("redraw | wincmd b | wincmd t | redraw");
    const found = await nvim.eval("[winnr('$'), line('.'), col('.'), line('w$') >= 100, getjumplist()[0]]");
    expect(found, tool).toEqual([2, 100, 8, 1, []]);
  }
});

test("an edit or a formatting save waits for a completion menu that is a floating window", async () => {
  const { nvim, agent } = await start();
  const edit = { old_text: "line 2\n", new_text: "line 2\nnew\n" };
  await nvim.type("5GA <F3>");
  const refusals = [agent.fails("EDITOR_BUSY", "edit_text", edit), agent.fails("EDITOR_BUSY", "save_buffer")];
  for (const text of await Promise.all(refusals)) expect(text).toContain("completing");
  await agent.ok("edit_text", { buffer_path: "b.txt", old_text: "bee", new_text: "b" });
  await nvim.type("<CR>");
  await agent.ok("edit_text", edit);
  expect((await nvim.lines())[5]).toBe("line 5 completed");
});

test("the focus stays while a plugin waits for the rest of a command, as which-key.nvim does", async () => {
  const { nvim, agent } = await start();
  await nvim.lua(
    `vim.keymap.set("n", "<Space>", function() vim.g.chosen = vim.fn.getcharstr() .. vim.fn.expand("%:t") end)`,
  );
  await nvim.type("<Space>");
  await agent.fails("EDITOR_BUSY", "open_file", { path: "b.txt" });
  await nvim.type("x");
  expect(await nvim.eval("g:chosen")).toBe("xa.txt");
});
