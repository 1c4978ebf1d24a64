import { chmodSync, existsSync, readFileSync, statSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { EDIT, numbered, SAVE, startEditor } from "../support/editor.ts";

const files = { "a.txt": "one\ntwo\nthree\n", "b.txt": "bee\n" };
const open = ["a.txt"];

describe("edit_buffer", () => {
  test("replaces, inserts and deletes, and says that nothing is saved", async () => {
    const { nvim, agent, project } = await startEditor({ files, open, options: EDIT });
    const replaced = await agent.ok("edit_buffer", { action: "replace", start_line: 2, end_line: 3, new_lines: ["2"] });
    expect(replaced.split("\n")).toEqual([
      "Replaced lines 2-3 with 1 lines",
      "Change 1: not saved",
      `${project.path("a.txt")}: lines 2-2`,
      expect.stringContaining("still see the old text"),
    ]);
    const inserted = await agent.ok("edit_buffer", { action: "insert", start_line: 0, new_lines: ["x\ny"] });
    expect(inserted).toMatch(/^Inserted 2 lines after line 0\n/);
    expect(await nvim.lines()).toEqual(["x", "y", "one", "2"]);
    expect(await agent.ok("edit_buffer", { action: "delete", start_line: 2, end_line: 3 })).toMatch(
      /^Deleted lines 2-3/,
    );
    expect(await nvim.lines()).toEqual(["x", "2"]);
    expect(project.read("a.txt")).toBe(files["a.txt"]);
  });

  test("refuses ranges and arguments that make no sense", async () => {
    const { nvim, agent } = await startEditor({ files, open, options: EDIT });
    for (const args of [
      { action: "replace", start_line: 3, end_line: 4, new_lines: [] },
      { action: "replace", start_line: 0, new_lines: ["x"] },
      { action: "replace", start_line: 1 },
      { action: "insert", start_line: 4, new_lines: ["x"] },
      { action: "delete", start_line: 3, end_line: 2 },
      { action: "delete" },
    ]) {
      await agent.fails("INVALID_ARGUMENT", "edit_buffer", args);
    }
    expect(await nvim.eval("&modified")).toBe(0);
  });

  test("deleting every line saves an empty file, and can be undone", async () => {
    const { agent, project } = await startEditor({ files, open, options: SAVE });
    await agent.ok("edit_buffer", { action: "delete", start_line: 1, end_line: 3, save: true });
    expect(project.read("a.txt")).toBe("");
    await agent.ok("undo_change", { save: true });
    expect(project.read("a.txt")).toBe(files["a.txt"]);
  });
});

describe("edit_text", () => {
  test("matches literal text across lines, up to the file's last newline", async () => {
    const { nvim, agent } = await startEditor({ files: { f: "a.*b\nmid\nlast\n" }, open: ["f"], options: EDIT });
    await agent.ok("edit_text", { old_text: ".*b\nmi", new_text: "%1 & \\0" });
    await agent.ok("edit_text", { old_text: "last\n", new_text: "end\nmore\n" });
    expect(await nvim.lines()).toEqual(["a%1 & \\0d", "end", "more"]);
    await agent.ok("edit_text", { old_text: "end\nmore\n", new_text: "" });
    expect(await nvim.lines()).toEqual(["a%1 & \\0d"]);
  });

  test("no match shows the nearest text; several show their lines; empty text is refused", async () => {
    const f = "x = 1\nfunction go()\n\treturn 1\nend\nx = 1\n";
    const { agent } = await startEditor({ files: { f }, open: ["f"], options: EDIT });
    const missing = await agent.fails("NOT_FOUND", "edit_text", {
      old_text: "function go()\n  return 1",
      new_text: "",
    });
    expect(missing).toContain("2: function go()\n3: \treturn 1");
    expect(await agent.fails("AMBIGUOUS", "edit_text", { old_text: "x = 1", new_text: "" })).toContain("lines 1, 5");
    await agent.fails("INVALID_ARGUMENT", "edit_text", { old_text: "", new_text: "x" });
  });

  test("replace_all makes three replacements and leaves the text between", async () => {
    const { nvim, agent } = await startEditor({ files: { f: "a keep a\nmiddle\na\n" }, open: ["f"], options: EDIT });
    await nvim.type("fk");
    const result = await agent.ok("edit_text", { old_text: "a", new_text: "long", replace_all: true });
    expect(result).toMatch(/^Replaced 3 matches.*lines 1-1, lines 3-3/s);
    expect(await nvim.lines()).toEqual(["long keep long", "middle", "long"]);
    expect(await nvim.eval("getline('.')[col('.') - 1:]")).toBe("keep long");
  });

  test("in a large buffer, far matches still count, and the view stays", async () => {
    const f = numbered(20_000).replace("line 7\n", "twin.*\n").replace("line 19000\n", "twin.*\n");
    const { nvim, agent, project } = await startEditor({ files: { f }, open: ["f"], options: SAVE });
    await nvim.type(":set ignorecase<CR>300G$v");
    const view = await nvim.eval("[winsaveview(), mode()]");
    expect(await agent.fails("AMBIGUOUS", "edit_text", { old_text: "twin.*", new_text: "" })).toContain("7, 19000");
    const near = await agent.fails("NOT_FOUND", "edit_text", { old_text: "line 12345\nelse", new_text: "" });
    expect(near).toContain("12345: line 12345");
    const edits = [
      { path: "f", old_text: "line 15000\n", new_text: "made here\n" },
      { path: "f", old_text: "9\nmade here\nl", new_text: "9\nL" },
    ];
    await agent.ok("apply_edits", { edits, save: true });
    expect(project.read("f")).toBe(f.replace("line 15000\nl", "L"));
    expect(await nvim.eval("[winsaveview(), mode()]")).toEqual(view);
  });

  test("thousands of matches are one change that can be undone", async () => {
    const f = "hit\nmiss\n".repeat(15_000);
    const { agent, project } = await startEditor({ files: { f }, open: ["f"], options: SAVE });
    await agent.ok("edit_text", { old_text: "hit", new_text: "struck", replace_all: true, save: true });
    expect(project.read("f")).toBe(f.replaceAll("hit", "struck"));
    await agent.ok("undo_change", { save: true });
    expect(project.read("f")).toBe(f);
  });
});

describe("apply_edits", () => {
  const five = Object.fromEntries([1, 2, 3, 4, 5].map((n) => [`f${n}`, "old\n"]));
  const edits = Object.keys(five).map((path) => ({ path, old_text: "old", new_text: "new" }));

  test("applies in order, as one undo step per buffer", async () => {
    const { nvim, agent } = await startEditor({ files, open, options: EDIT });
    await agent.ok("apply_edits", {
      edits: [
        { path: "a.txt", old_text: "three", new_text: "3" },
        { path: "b.txt", old_text: "bee", new_text: "b" },
        { path: "a.txt", old_text: "two\n3", new_text: "23" },
        { path: "a.txt", old_text: "one", new_text: "1" },
      ],
    });
    expect([await nvim.lines(), await nvim.lines("b.txt")]).toEqual([["1", "23"], ["b"]]);
    await nvim.type("u");
    expect(await nvim.lines()).toEqual(["one", "two", "three"]);
  });

  test.each([
    ["is read-only", "EDITOR_ERROR", (path: string) => chmodSync(path, 0o444), "old\n"],
    ["does not match", "NOT_FOUND", () => {}, "other\n"],
  ])("when the third of five files %s, none changes", async (_, code, prepare, content) => {
    const { nvim, agent, project } = await startEditor({ files: { ...five, f3: content }, options: SAVE });
    prepare(project.path("f3"));
    expect(await agent.fails(code, "apply_edits", { edits, save: true })).toContain(project.path("f3"));
    expect(await nvim.eval("len(getbufinfo({'bufmodified': 1}))")).toBe(0);
    expect([project.read("f1"), project.read("f5")]).toEqual(["old\n", "old\n"]);
    expect((await agent.json("list_changes")).items).toEqual([]);
  });

  test("a failure while applying rolls the earlier files back", async () => {
    const { nvim, agent } = await startEditor({ files: five, open: ["f3", "f1"], options: EDIT });
    await nvim.lua(`vim.api.nvim_buf_attach(0, false, { on_lines = function() vim.bo[1].modifiable = false end })`);
    expect(await agent.fails("EDITOR_ERROR", "apply_edits", { edits })).toContain("Nothing was changed");
    for (const name of Object.keys(five)) expect(await nvim.lines(name)).toEqual(["old"]);
    expect(await nvim.eval("len(getbufinfo({'bufmodified': 1}))")).toBe(0);
  });

  test("a save that fails part way says which files were written", async () => {
    const init = `vim.api.nvim_create_autocmd("BufWriteCmd", { pattern = "f3", command = "throw 'disk trouble'" })`;
    const { agent, project } = await startEditor({ files: five, options: SAVE, init });
    const text = await agent.fails("EDITOR_ERROR", "apply_edits", { edits, save: true });
    const paths = Object.keys(five).map((name) => project.path(name));
    expect(text).toContain(`Written: ${paths.slice(0, 2).join(", ")}\nNot written: ${paths.slice(2).join(", ")}`);
    expect([project.read("f2"), project.read("f3")]).toEqual(["new\n", "old\n"]);
  });
});

describe("the user's place", () => {
  test("an edit in insert mode leaves typing at the same character, and is its own undo step", async () => {
    const { nvim, agent } = await startEditor({ files: { f: "call(x)\n" }, open: ["f"], options: EDIT });
    await nvim.type("fxaab");
    await agent.ok("edit_text", { old_text: "call(", new_text: "-- note\nlonger_name(" });
    await nvim.type("cd<Esc>");
    expect(await nvim.lines()).toEqual(["-- note", "longer_name(xabcd)"]);
    for (const expected of [["-- note", "longer_name(xab)"], ["call(xab)"], ["call(x)"]]) {
      await nvim.type("u");
      expect(await nvim.lines()).toEqual(expected);
    }
  });

  test("two edits to a hidden buffer are two undo steps", async () => {
    const { nvim, agent } = await startEditor({ files, open, options: EDIT });
    await agent.ok("edit_text", { buffer_path: "b.txt", old_text: "bee", new_text: "first" });
    await agent.ok("edit_text", { buffer_path: "b.txt", old_text: "first", new_text: "second" });
    await nvim.type(":buffer b.txt<CR>u");
    expect(await nvim.lines()).toEqual(["first"]);
  });

  test("a one-word edit keeps the cursor, marks, extmarks and folds", async () => {
    const { nvim, agent } = await startEditor({ files: { f: numbered(9) }, open: ["f"], options: EDIT });
    await nvim.type("2Gma7Gmb:2,4fold<CR>:6,8fold<CR>5G$");
    await nvim.lua("vim.api.nvim_buf_set_extmark(0, vim.api.nvim_create_namespace('t'), 2, 5, {})");
    await agent.ok("edit_buffer", {
      action: "replace",
      start_line: 1,
      end_line: 3,
      new_lines: ["line 1", "row 2", "line 3"],
    });
    const state = "[line('.'), col('.'), line(\"'a\"), line(\"'b\"), foldclosed(3), foldclosedend(3), foldclosed(7)]";
    expect(await nvim.eval(state)).toEqual([5, 6, 2, 7, 2, 4, 6]);
    expect(
      await nvim.lua("return vim.api.nvim_buf_get_extmarks(0, vim.api.nvim_create_namespace('t'), 0, -1, {})"),
    ).toEqual([[1, 2, 5]]);
  });

  test.each([
    ["the completion menu is open", "Got<C-n>", "<C-e><Esc>"],
    ["a block insert is under way", "j<C-v>jI#", "<Esc>"],
  ])("an edit waits while %s", async (_, keys, finish) => {
    const { nvim, agent } = await startEditor({ files, open, options: EDIT });
    await nvim.type(keys);
    const edit = { action: "insert", start_line: 0, new_lines: ["top"] };
    await agent.fails("EDITOR_BUSY", "edit_buffer", edit);
    await nvim.type(finish);
    await agent.ok("edit_buffer", edit);
    expect((await nvim.lines()).slice(0, 2)).toEqual(["top", "one"]);
  });
});

describe("manage_file", () => {
  test("create makes a buffer, saves on request and never overwrites", async () => {
    const { nvim, agent, project } = await startEditor({ files, options: EDIT });
    await agent.ok("manage_file", { action: "create", path: "new/dir/c.txt", content: "x\r\ny" });
    expect([await nvim.lines("new/dir/c.txt"), existsSync(project.path("new"))]).toEqual([["x", "y"], false]);
    for (const path of ["a.txt", "new/dir/c.txt"])
      await agent.fails("CONFLICT", "manage_file", { action: "create", path });
    await nvim.set("allow_save", 1);
    await agent.ok("save_buffer", { change: 1 });
    expect(project.read("new/dir/c.txt")).toBe("x\r\ny");
    await agent.ok("undo_change");
    expect([existsSync(project.path("new")), await nvim.eval("bufexists('new/dir/c.txt')")]).toEqual([false, 0]);
    expect((await agent.json("list_changes")).items[0].state).toBe("undone");
  });

  test("an empty file can be created and saved", async () => {
    const { agent, project } = await startEditor({ options: SAVE });
    expect(await agent.ok("manage_file", { action: "create", path: "__init__.py", save: true })).toContain(
      "Change 1: saved",
    );
    expect(project.read("__init__.py")).toBe("");
  });

  test("undoing a create keeps a file that the user has added to", async () => {
    const { nvim, agent } = await startEditor({ options: SAVE });
    await agent.ok("manage_file", { action: "create", path: "c", content: "x\n" });
    await nvim.type(":edit c<CR>omine<Esc>");
    await agent.fails("CONFLICT", "undo_change");
    expect(await nvim.lines()).toEqual(["x", "mine"]);
  });

  test("move keeps the window and the unsaved text, and undo brings the file back", async () => {
    const { nvim, agent, project } = await startEditor({ files, open, options: SAVE });
    await nvim.type("A!<Esc>");
    await agent.fails("CONFLICT", "manage_file", { action: "move", path: "a.txt", new_path: "b.txt" });
    await agent.ok("manage_file", { action: "move", path: "a.txt", new_path: "sub/c.txt" });
    expect([existsSync(project.path("a.txt")), project.read("sub/c.txt")]).toEqual([false, files["a.txt"]]);
    expect(await nvim.eval("[expand('%:p'), getline(1), &modified]")).toEqual([project.path("sub/c.txt"), "one!", 1]);
    await nvim.command("write");
    await agent.ok("undo_change");
    expect([project.read("a.txt"), existsSync(project.path("sub"))]).toEqual(["one!\ntwo\nthree\n", false]);
    expect(await nvim.eval("expand('%:p')")).toBe(project.path("a.txt"));
  });

  test("delete takes single files, and undo restores bytes and mode", async () => {
    const bytes = Buffer.from([0, 255, 13, 10]);
    const { nvim, agent, project } = await startEditor({ files: { ...files, "d/bin": bytes }, open, options: EDIT });
    chmodSync(project.path("d/bin"), 0o751);
    await agent.fails("PERMISSION_DENIED", "manage_file", { action: "delete", path: "d/bin" });
    await nvim.set("allow_save", 1);
    await agent.fails("INVALID_ARGUMENT", "manage_file", { action: "delete", path: "d" });
    await nvim.type("A!<Esc>");
    await agent.fails("CONFLICT", "manage_file", { action: "delete", path: "a.txt" });
    await agent.ok("manage_file", { action: "delete", path: "d/bin" });
    expect(existsSync(project.path("d/bin"))).toBe(false);
    await agent.ok("undo_change");
    expect([readFileSync(project.path("d/bin")), statSync(project.path("d/bin")).mode & 0o777]).toEqual([bytes, 0o751]);
  });
});
