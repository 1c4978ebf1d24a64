// @lived-in
// @versions
import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";

const files = { f: "añb cd\n\tlonger line\nxy\nlast one\n" };
const open = ["f"];

test("get_cursor and set_cursor use 1-based byte columns", async () => {
  const { nvim, agent, project } = await startEditor({ files, open });
  expect(await agent.ok("set_cursor", { line: 1, column: 4 })).toBe("Cursor moved to line 1, column 4");
  expect(await nvim.eval("getline('.')[col('.') - 1]")).toBe("b");
  expect(await agent.ok("get_cursor")).toBe(JSON.stringify({ buffer: 1, name: project.path("f"), line: 1, column: 4 }));
  expect(await agent.ok("set_cursor", { line: 3, column: 99 })).toBe("Cursor moved to line 3, column 2");
  await agent.fails("INVALID_ARGUMENT", "set_cursor", { line: 5 });
});

test("a selection's text is what a yank gives, while active and afterwards", async () => {
  const { nvim, agent } = await startEditor({ files, open, livedIn: false });
  expect(await agent.ok("get_visual_selection")).toBe('{"active":false}');
  for (const [keys, type] of [
    ["lvl", "characterwise"],
    ["jwvk", "characterwise"],
    ["v$", "characterwise"],
    ["Gv$", "characterwise"],
    ["jVk", "linewise"],
    ["jj<C-v>jl", "blockwise"],
    ["jjl<C-v>j$", "blockwise"],
    ["l<C-v>jjj$", "blockwise"],
  ]) {
    await nvim.type(`gg0${keys}`);
    const active = await agent.json("get_visual_selection");
    await nvim.type("<Esc>");
    const { last } = await agent.json("get_visual_selection");
    await nvim.type("gvy");
    const yanked = await nvim.eval<string>('@"');
    const text = type === "linewise" ? yanked.slice(0, -1) : yanked;
    expect(active, keys).toMatchObject({ active: true, type, text, buffer: 1 });
    expect(last, keys).toMatchObject({ type, text, start: active.start, end: active.end });
  }
});

test("the last selection stays in place through later edits, and after a yank", async () => {
  const { nvim, agent, project } = await startEditor({ files, open, livedIn: false });
  await nvim.type("jwvey");
  await nvim.type("Inew <Esc>ggOtop<Esc>");
  expect(await agent.json("get_visual_selection")).toEqual({
    active: false,
    last: {
      type: "characterwise",
      text: "longer",
      start: { line: 3, column: 6 },
      end: { line: 3, column: 11 },
      buffer: 1,
      name: project.path("f"),
      age_s: expect.any(Number),
    },
  });
  await nvim.type("jjjV$y");
  await nvim.type("gg0jl<C-v>jj$y");
  expect((await agent.json("get_visual_selection")).last.text).toBe(await nvim.eval('@"'));
});

test("a large selection is cut, and stays JSON", async () => {
  const control = `${"\x01".repeat(100)}\n`.repeat(3000);
  const { nvim, agent } = await startEditor({ files: { control, f: "text\n".repeat(3000) }, open: ["control", "f"] });
  for (const name of ["f", "control"]) {
    await nvim.type(`<Esc>:buffer ${name}<CR>ggVG`);
    const { text, notices } = await agent.call("get_visual_selection");
    expect(JSON.parse(text).end.line).toBe(3000);
    expect(Buffer.byteLength(text)).toBeLessThan(48_000);
    expect(notices).toContain("get_buffer");
  }
});

test("a selection in help can be read", async () => {
  const { nvim, agent } = await startEditor();
  await nvim.command("silent! help");
  await nvim.type("V");
  expect((await agent.json("get_visual_selection")).text).toContain("help.txt");
});
