// @versions
import { once } from "node:events";
import { expect, test } from "vitest";
import type { Agent } from "../support/agent.ts";
import { connect, git, makeScratch, numbered, startEditor } from "../support/editor.ts";

const twin = (name: string) => `function ${name}(a, b) {\n  if (b === 0) return null;\n  return ${name}d;\n}\n`;
const files = { "a.txt": `${twin("divide")}\n${twin("scale")}` };

const openNotes = async (agent: Agent) => (await agent.json("get_review")).notes;
const places = async (agent: Agent) => (await openNotes(agent)).map((note) => note.outdated ?? note.line);

test("when its text comes back, a note returns to its own line, and not to another that reads the same", async () => {
  const scratch = makeScratch(files);
  const { nvim, agent } = await startEditor({ scratch, open: ["a.txt"] });
  const lines = [2, 4, 7, 9];
  for (const line of lines) await nvim.command(`${line}McpServerNote here`);
  for (const [change, back] of [
    ["ggdG", "u"],
    ["ggcGother<Esc>", ":edit!<CR>"],
    ["2G8dd", "u"],
    ["ggdG", "P"],
  ]) {
    await nvim.type(change);
    expect(await places(agent), change).not.toEqual(lines);
    await nvim.type(back);
    expect(await places(agent), `${change} ${back}`).toEqual(lines);
  }

  await Promise.all([once(nvim.process, "exit"), nvim.api.request("nvim_input", ["ggcGother<Esc>:wq<CR>"])]);
  scratch.write(files);
  expect(await places((await startEditor({ scratch })).agent)).toEqual(lines);
});

test("an undo gives a note all of its lines back", async () => {
  const { nvim, agent } = await startEditor({ files: { "a.txt": numbered(60) }, open: ["a.txt"] });
  await nvim.type(":2,4McpServerNote short<CR>:10,50McpServerNote long<CR>");
  for (const deleted of ["2", "4", "10,50", "1,$"]) {
    await nvim.type(`:${deleted}delete<CR>u`);
    const ranges = (await openNotes(agent)).map((note) => `${note.line}-${note.end_line}`);
    expect(ranges, deleted).toEqual(["2-4", "10-50"]);
  }
});

test("a note stays open if an agent resolves it before it has heard the user's reply", async () => {
  const { nvim, agent } = await startEditor({ files, open: ["a.txt"] });
  await nvim.command("2McpServerNote throw instead");
  await agent.ok("get_cursor");
  const reply = `and also ${"this ".repeat(200)}too`;
  await nvim.command(`2McpServerNote ${reply}`);
  const resolve = { notes: [{ reply_to: 1, text: "Done.", resolve: true }] };
  expect((await agent.call("add_notes", resolve)).notices).toMatch(/and also.*\nCall get_review for the rest/);
  expect(await openNotes(agent)).toMatchObject([{ replies: [{ text: reply }, { text: "Done." }] }]);
  await agent.ok("add_notes", resolve);
  expect(await openNotes(agent)).toEqual([]);
});

test("a note needs a line of a file, fits a narrow window, and gives the next key back to its window", async () => {
  const { nvim, agent } = await startEditor({ files, open: ["a.txt"] });
  await nvim.type(":0McpServerNote at the very top of the file<CR>:vsplit | vertical resize 18<CR>");
  await expect.poll(() => nvim.screen()).toMatch(/│ you: at the.*\n.*│ {3}very top/);
  await nvim.type("<C-w>l3G^:McpServerNote<CR>third<Esc>:wq<CR>x");
  expect(await nvim.eval("[winnr(), getline(3)]")).toEqual([2, "  eturn divided;"]);

  await nvim.type(":only | edit! | edit .<CR>:McpServerNote on a folder<CR>");
  await expect.poll(() => nvim.messages()).toContain("this buffer is not a file");
  expect((await agent.call("get_context")).notices).not.toContain("is a directory");
  await nvim.type(":edit a.txt<CR>ggOnew<Esc>");
  expect(await places(agent)).toEqual([2, 4]);
});

test("a git diff shows latin1 and UTF-16 as text, and a note on its old side answers none on an added line", async () => {
  const encoded = (text: string) => ({
    "latin.txt": Buffer.from(text, "latin1"),
    "wide.txt": Buffer.from(`\ufeff${text}`, "utf16le"),
  });
  const { nvim, agent, project } = await startEditor({ files: encoded("café\n") });
  git(project, "init");
  git(project, "add", ".");
  git(project, "commit", "-m", "first");
  project.write(encoded("été\ncafé\n"));
  for (const path of Object.keys(encoded(""))) {
    await agent.ok("show_git_diff", { path });
    await nvim.type("<C-w>b");
    expect(await nvim.lines()).toEqual(["été", "café"]);
    await nvim.type(":1McpServerNote added<CR><C-w>t:McpServerNote old<CR>");
  }
  await expect.poll(() => places(agent)).toEqual([1, 2, 1, 2]);
});

test("in the compact form, matches that are close together share their lines of context", async () => {
  const { url } = await startEditor({ files: { "a.txt": "a\nhit\nhit\nb\nc\nhit\nd\n", "b.txt": "e\nhit\n" } });
  const agent = await connect(`${url}?compact=1`);
  expect(await agent.ok("search", { pattern: "hit", context: 2 })).toBe(
    "a.txt\n 1- a\n 2:1 hit\n 3:1 hit\n 4- b\n 5- c\n 6:1 hit\n 7- d\nb.txt\n 1- e\n 2:1 hit",
  );
});
