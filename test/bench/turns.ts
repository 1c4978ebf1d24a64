import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { Neovim, Scratch, until } from "../support/neovim.ts";
import { source } from "./calls.ts";
import { call, interleaved, median, ratio, row, time } from "./measure.ts";
import { FRAME_MS, STALL_METER, stallMeter } from "./stalls.ts";

const FILES_PER_FOLDER = 10;

async function atSize(count: number) {
  const name = (index: number) =>
    `p${index % 50}/d${Math.floor(index / 50) % (count / 50 / FILES_PER_FOLDER)}/f${index}.ts`;
  const content = source(100);
  const project = new Scratch(Object.fromEntries(Array.from({ length: count }, (_, at) => [name(at), content])));
  const git = (...args: string[]) =>
    execFileSync("git", args, { cwd: project.project, env: project.env, stdio: "pipe" });
  git("init");
  git("add", ".");
  git("-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0", "commit", "-qm", "first");
  const nvim = await new Neovim({ scratch: project, init: STALL_METER, ui: false }).ready();
  const url = await nvim.serve();
  const size = `${count.toLocaleString("en")} files`;

  const hook = (hook_event_name: string, fields: object = {}) =>
    call(url, "nvim.hook", { agent: "claude", hook_event_name, cwd: project.project, session_id: "s", ...fields });
  let calls = 0;
  /** The time in the two hooks around a write. */
  async function around(tool_name: string, tool_input: object, path: string) {
    const tool = { tool_name, tool_input, tool_use_id: `call-${++calls}` };
    const before = await time(() => hook("PreToolUse", tool));
    writeFileSync(path, `// ${calls}\n${content}`);
    return before + (await time(() => hook("PostToolUse", tool)));
  }

  // The snapshot's file has no name, so its growth is read from the editor's descriptors.
  const copied = `
    for descriptor = 3, 200 do
      local stat = vim.uv.fs_fstat(descriptor)
      if stat and stat.type == "file" and stat.nlink == 0 and stat.size >= ... then return true end
    end`;
  let elapsed = 0;
  const stall = await stallMeter(nvim)(async () => {
    elapsed = await time(async () => {
      await hook("UserPromptSubmit");
      await until(() => nvim.lua(copied, count * Buffer.byteLength(content)), "the snapshot", 300_000);
    });
  });
  const megabytes = ((count * Buffer.byteLength(content)) / 1e6).toFixed(0);
  row(`First snapshot of ${size}, in the background`, `${elapsed.toFixed(0)} ms, ${megabytes} MB`, "");
  row("Its longest stall", `${stall.toFixed(1)} ms`, "", `${2 * FRAME_MS} ms`, stall <= 2 * FRAME_MS);

  const [edited, written] = [project.path(name(1)), project.path(name(2))];
  const edits: number[] = [];
  const commands: number[] = [];
  const { status } = await interleaved(
    {
      edit: async () => edits.push(await around("Write", { file_path: edited, content }, edited)),
      command: async () => commands.push(await around("Bash", { command: "make" }, written)),
      status: () => git("status", "--porcelain"),
    },
    60,
  );
  const changes = await nvim.lua("return #require('mcp_server.review.changes').list()");
  if (changes !== calls) throw new Error(`${calls} writes gave ${changes} changes`);
  const added = Math.max(0, median(commands) - median(edits));
  row(`Hooks around an edit, ${size}`, `${median(edits).toFixed(1)} ms`, "", "30 ms", median(edits) <= 30);
  ratio(`What a shell command's hooks add to that, ${size}`, added, median(status), "`git status`", 5);

  // A tenth of the files, as a formatter or a rename might write.
  const tool = { tool_name: "Bash", tool_input: { command: "format" }, tool_use_id: "many" };
  const { pending } = await nvim.status();
  await hook("PreToolUse", tool);
  const held = await stallMeter(nvim)(async () => {
    for (let at = 10; at < 10 + count / 10; at++) writeFileSync(project.path(name(at)), `// formatted\n${content}`);
    elapsed = await time(async () => {
      await hook("PostToolUse", tool);
      await until(async () => (await nvim.status()).pending === pending + count / 10, "the changes", 300_000);
    });
  });
  row(
    `Recording a command's writes to a tenth of ${size}`,
    `${elapsed.toFixed(0)} ms, longest stall ${held.toFixed(1)} ms`,
    "",
  );
  await nvim.quit();
  project.remove();
}

/** What it costs to see an agent's own writes. */
export async function turns() {
  await atSize(2000);
  await atSize(20_000);
}
