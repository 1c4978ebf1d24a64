// @versions
// Sessions, our own diff tabs, and UIs that draw the messages.
import { expect, test } from "vitest";
import { EDIT, git, startEditor } from "../support/editor.ts";

const files = { "a.txt": "one\ntwo\nthree\n", "b.txt": "bee\n" };

test("a diff and the log open again in a restored session", async () => {
  const first = await startEditor({ files, open: ["a.txt"] });
  const diff = { content_a: "old", content_b: "new" };
  await first.agent.ok("show_diff", diff);
  await first.nvim.command("McpServerLog | mksession");

  const { nvim, agent } = await startEditor({ scratch: first.project });
  await nvim.command("silent source Session.vim");
  await agent.ok("show_diff", diff);
  expect([await nvim.lines(), await nvim.eval("&diff")]).toEqual([["new"], 1]);
  await nvim.command("McpServerLog");
  expect([(await nvim.lines()).join(), await nvim.eval("&modified")]).toEqual([
    expect.stringContaining("show_diff"),
    0,
  ]);
});

test("in a git diff, the user's place is in the diffed file, and no call falls back on another tab's", async () => {
  const { nvim, agent, project } = await startEditor({ files, open: ["b.txt"], options: EDIT });
  git(project, "init", "--quiet");
  git(project, "add", ".");
  git(project, "commit", "--quiet", "-m", "first");
  project.write({ "a.txt": "zero\none\ntwo\nthree\n" });
  await agent.ok("show_git_diff", { path: "a.txt" });
  const name = project.path("a.txt");

  await agent.ok("set_cursor", { line: 3 });
  const { text, notices } = await agent.call("get_cursor");
  expect([JSON.parse(text), notices]).toMatchObject([{ name, line: 3 }, expect.stringContaining("git diff")]);
  expect(await agent.json("get_context")).toMatchObject({ buffer: { name }, cursor: { line: 3, text: "two" } });
  expect(await agent.ok("get_buffer")).toContain("1: zero");
  await agent.fails("PATH_NOT_ALLOWED", "edit_text", { old_text: "bee", new_text: "b" });

  await nvim.type("<C-w>hggV");
  const selected = await agent.call("get_visual_selection");
  expect([JSON.parse(selected.text), selected.notices]).toMatchObject([
    { name, text: "one" },
    expect.stringContaining("@HEAD"),
  ]);

  await agent.ok("open_file", { path: "a.txt" });
  expect(await nvim.eval("[tabpagenr(), expand('%:p'), len(tabpagebuflist(2))]")).toEqual([1, name, 2]);
});

test("get_messages reads the history of a GUI that draws the messages, and does not make it show them", async () => {
  const { nvim, agent } = await startEditor({ livedIn: true });
  const events: string[] = [];
  nvim.api.on("notification", (_, batch: [string][]) => events.push(...batch.map(([name]) => name)));
  await nvim.type(":nosuch<CR>");
  expect(await agent.ok("get_messages")).toContain("E492");
  await nvim.command("echomsg 'last' | redraw");
  expect(await agent.call("get_messages")).toEqual({ text: expect.stringMatching(/E492.*\nlast$/), notices: "" });
  expect([events.includes("msg_show"), events.includes("msg_history_show")]).toEqual([true, false]);
});

test.each([0, 1])("with cmdheight=%d a long message leaves no prompt, and is whole in the history", async (height) => {
  const { nvim } = await startEditor({ init: `vim.o.cmdheight = ${height}`, livedIn: false });
  const id = "長x".repeat(60);
  await nvim.lua("vim.schedule_wrap(vim.cmd.McpServerUndo)(...)", id);
  await expect.poll(async () => (await nvim.messages()).replaceAll("\n", "")).toContain(`${id} is not a change id`);
  expect(await nvim.mode()).toEqual({ mode: "n", blocking: false });
});

test("get_messages reads noice.nvim's history, since :messages would open its window", async () => {
  const init = `
    local history = {}
    package.loaded["noice.config"] = { is_running = function() return true end, options = { messages = { enabled = true } } }
    package.loaded["noice.message.manager"] = { get = function(_, opts) return opts.history and history or {} end }
    vim.ui_attach(vim.api.nvim_create_namespace("noice"), { ext_messages = true }, function(event, kind, chunks)
      opened = opened or event == "msg_history_show"
      if event == "msg_show" and kind == "emsg" then
        history[#history + 1] = { content = function() return chunks[#chunks][2] end }
      end
    end)`;
  const { nvim, agent } = await startEditor({ init });
  await nvim.type(":nosuch<CR>");
  await expect.poll(() => agent.ok("get_messages")).toContain("E492");
  expect(await nvim.lua("return opened")).toBe(false);
});
