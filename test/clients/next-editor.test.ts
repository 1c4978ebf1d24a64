// @heavy
// A client that outlives its editor: what it knew of the last one must not be applied to the next.
import { describe, expect, test } from "vitest";
import { descendants, MINIMAL, spawnCommand, startCommand } from "../support/command.ts";
import { ALL, connect, makeScratch, startNeovim } from "../support/editor.ts";
import { isAlive, until } from "../support/neovim.ts";

const firstLine = { buffer_path: "a.txt", action: "replace", start_line: 1, end_line: 1, new_lines: ["agent"] };

/** The agent has read a line that was never saved, in buffer 1. In the next editor, buffer 1 is another file. */
async function outliveEditor(transport: string) {
  const scratch = makeScratch({ "a.txt": "one\ntwo\n", "b.txt": "other\n" });
  const first = await startNeovim({ scratch, open: ["a.txt"], options: ALL });
  const url = await first.serve();
  const agent = transport === "HTTP" ? await connect(url) : (await startCommand(scratch)).agent;
  await first.type("Ounsaved<Esc>");
  expect(await agent.ok("get_buffer", { buffer_id: 1 })).toContain("1: unsaved");
  const { pid } = await first.status();
  await first.quit();
  await until(() => !isAlive(pid));
  const nvim = await startNeovim({ scratch, open: ["b.txt"], options: ALL });
  await nvim.serve(new URL(url).port);
  return { nvim, agent, other: await connect(url) };
}

describe.each(["HTTP", "stdio"])("over %s", (transport) => {
  test("a buffer's number is refused until the model has listed the buffers", async () => {
    const { agent, other, nvim } = await outliveEditor(transport);
    await agent.ok("get_buffer", { buffer_path: "a.txt" });
    await agent.client.listResources();
    const { contents } = await agent.client.readResource({ uri: "nvim://buffer/1" });
    expect(contents[0].text).toContain("1: other");
    const edit = { buffer_id: 1, old_text: "o", new_text: "0" };
    expect(await agent.fails("STALE", "edit_text", edit)).toContain("list_buffers");
    await agent.fails("STALE", "close_buffer", { buffer_id: 1 });
    expect(await nvim.lines()).toEqual(["other"]);

    await other.ok("get_buffer", { buffer_id: 1 });
    await agent.ok("list_buffers");
    await agent.ok("edit_text", edit);
  });

  test("a line edit needs a new read", async () => {
    const { agent, other } = await outliveEditor(transport);
    expect(await agent.fails("STALE", "edit_buffer", firstLine)).toContain("1: one");
    await other.ok("edit_buffer", { ...firstLine, buffer_path: "b.txt" });
    await agent.ok("edit_text", { buffer_path: "a.txt", old_text: "two", new_text: "2" });
    await agent.fails("STALE", "edit_buffer", firstLine);
    await agent.ok("get_buffer", { buffer_path: "a.txt" });
    await agent.ok("edit_buffer", firstLine);
  });

  test("a line edit or a forced close that names no buffer needs a look at the user's window", async () => {
    const { agent, nvim } = await outliveEditor(transport);
    await nvim.type("A typed<Esc>");
    await agent.client.listResources();
    expect((await agent.call("get_buffer", { buffer_path: "b.txt" })).notices).toContain("has been replaced");
    const { buffer_path, ...nameless } = firstLine;
    expect(await agent.fails("STALE", "edit_buffer", nameless)).toContain("b.txt");
    await agent.fails("STALE", "close_buffer", { force: true });
    expect(await nvim.lines()).toEqual(["other typed"]);
    await agent.ok("get_buffer");
    await agent.ok("edit_buffer", nameless);
  });

  test("the number of a change or a terminal holds only if this editor gave it", async () => {
    const { agent, other } = await outliveEditor(transport);
    await other.ok("edit_text", { old_text: "other", new_text: "theirs" });
    const theirs = await other.json("run_in_terminal", { command: "true" });
    await agent.fails("STALE", "undo_change", { id: 1 });
    await agent.fails("STALE", "save_buffer", { change: 1 });
    await agent.fails("STALE", "read_terminal", { terminal: theirs.terminal });

    await agent.ok("edit_text", { buffer_path: "a.txt", old_text: "two", new_text: "2" });
    await agent.ok("save_buffer", { change: 2 });
    const own = await agent.json("run_in_terminal", { command: "true" });
    await agent.ok("read_terminal", { terminal: own.terminal });

    await agent.ok("list_changes");
    await agent.ok("undo_change", { id: 1 });
    await agent.ok("get_context");
    await agent.ok("read_terminal", { terminal: theirs.terminal });
  });
});

test("with --port, each client hears of a crash, and one that comes later is not held to it", async () => {
  const { child, stderr } = spawnCommand(makeScratch({ "a.txt": "one\n" }), [
    ...MINIMAL,
    "--allow-edit",
    "--port",
    "0",
  ]);
  const url = await until(() => stderr().match(/http:\S+/)?.[0]);
  const clients = [await connect(url), await connect(url)];
  for (const agent of clients) await agent.ok("get_buffer", { buffer_path: "a.txt" });
  process.kill(descendants(child.pid).find(({ name }) => name.endsWith("nvim")).pid, "SIGKILL");
  await expect.poll(() => descendants(child.pid)).toEqual([]);
  for (const agent of clients) {
    const refused = { code: "STALE", notices: expect.stringContaining("unsaved changes were lost") };
    expect(await agent.call("edit_buffer", firstLine)).toMatchObject(refused);
  }
  const later = await (await connect(url)).call("edit_buffer", firstLine);
  expect(later.text).toContain("Change 1");
  expect(later.notices).not.toContain("lost");
});

test("a restart of the server in the same editor keeps the numbers", async () => {
  const nvim = await startNeovim({ files: { "a.txt": "one\n" }, open: ["a.txt"] });
  const url = await nvim.serve();
  const agent = await connect(url);
  await nvim.command("McpServerStop");
  await nvim.serve(new URL(url).port);
  expect(await agent.ok("get_buffer", { buffer_id: 1 })).toContain("1: one");
});
