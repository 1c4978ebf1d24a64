// @lived-in
import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";

const files = { "a.txt": "one\ntwo\n", "b.txt": "bee\n" };
const open = ["a.txt"];

test.each([
  ["quickfix", "quickfix", "setqflist(", "colder"],
  ["location", "location list", "setloclist(0, ", "lolder"],
])("the %s list keeps odd text, and the user's list comes back", async (kind, noun, set, older) => {
  const { nvim, agent, project } = await startEditor({ files, open });
  await nvim.command(`call ${set}[], ' ', {'title': 'mine', 'items': [{'text': 'note'}]})`);
  const odd = "a | qa! %f\nnext";
  const entries = [
    { filename: "a.txt", line: 2, column: 3, text: odd, type: "error" },
    { filename: "b.txt", line: 1, text: "b" },
  ];
  await nvim.type("Ax");
  expect(await agent.ok(`set_${kind}_list`, { entries, title: odd, open: true })).toBe(`Set 2 ${noun} entries`);
  await nvim.type("y<Esc>");
  expect([(await nvim.lines())[0], await nvim.eval("winnr('$')")]).toEqual(["onexy", 2]);
  expect(await agent.json(`get_${kind}_list`)).toEqual({
    title: odd,
    entries: [
      { filename: project.path("a.txt"), line: 2, column: 3, text: odd, type: "E" },
      { filename: project.path("b.txt"), line: 1, column: 0, text: "b", type: "" },
    ],
  });
  for (let count = 0; count < 12; count++) await agent.ok(`set_${kind}_list`, { entries: [] });
  await nvim.command(`silent ${older} 9`);
  expect((await agent.json(`get_${kind}_list`)).title).toBe("mine");
});

test("a long list comes in pages that join up", async () => {
  const { agent } = await startEditor({ files });
  const entries = Array.from({ length: 1500 }, (_, index) => ({ filename: "a.txt", line: index + 1, text: "x" }));
  await agent.ok("set_quickfix_list", { entries });
  const lines = [];
  for (let omitted = 1; omitted; ) {
    const page = await agent.json("get_quickfix_list", { offset: lines.length });
    lines.push(...page.entries.map((entry) => entry.line));
    omitted = page.omitted;
  }
  expect(lines).toEqual(entries.map((entry) => entry.line));
});

test("a NUL in a title or an entry becomes a space", async () => {
  const { agent } = await startEditor({ files });
  await agent.ok("set_quickfix_list", { title: "a\0b", entries: [{ filename: "a.txt", line: 1, text: "c\0d" }] });
  expect(await agent.json("get_quickfix_list")).toMatchObject({ title: "a b", entries: [{ text: "c d" }] });
});
