import { readFileSync } from "node:fs";
import { ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
import { describe, expect, test } from "vitest";
import { version } from "../../package.json";
import { MINIMAL, runCommand, spawnCommand, startCommand } from "../support/command.ts";
import { ALL, connect, makeScratch, numbered, startEditor, startNeovim } from "../support/editor.ts";
import { nest, rpc, toolCall } from "../support/http.ts";
import { until } from "../support/neovim.ts";

const files = { "a.txt": "one\ntwo\n", "long.txt": numbered(10), ".env": "KEY=1\n" };

const EDITORS = {
  async attached() {
    const nvim = await startNeovim({ files, options: ALL });
    const { agent } = await startCommand(nvim.scratch, ["--socket", await nvim.eval("v:servername")]);
    return { agent, project: nvim.scratch };
  },
  async embedded() {
    const project = makeScratch(files);
    const { agent } = await startCommand(project, [...MINIMAL, "--allow-edit", "--allow-save", "--allow-exec"]);
    return { agent, project };
  },
};

describe.each(Object.entries(EDITORS))("the tools over stdio, %s", (_, start) => {
  test("read, edit, save, undo, show and run", async () => {
    const { agent, project } = await start();
    const path = project.path("a.txt");
    expect(await agent.ok("open_file", { path: "a.txt", line: 2 })).toBe(`Opened ${path}`);
    expect(await agent.json("get_cursor")).toMatchObject({ name: path, line: 2, column: 1 });
    expect(await agent.ok("edit_text", { old_text: "two", new_text: "zwei 日本", save: false })).toContain("not saved");
    expect(await agent.ok("get_buffer")).toContain("1: one\n2: zwei 日本");
    expect((await agent.json("list_buffers")).at(-1)).toMatchObject({ name: path, modified: true });
    await agent.ok("save_buffer");
    expect(project.read("a.txt")).toBe("one\nzwei 日本\n");
    expect((await agent.json("list_changes")).items).toMatchObject([{ client: "tester", tool: "edit_text" }]);
    await agent.ok("undo_change", { save: true });
    expect(project.read("a.txt")).toBe(files["a.txt"]);

    await agent.ok("set_quickfix_list", { entries: [{ filename: "a.txt", line: 1, text: "here" }] });
    expect((await agent.json("get_quickfix_list")).entries).toMatchObject([{ filename: path, text: "here" }]);
    expect(await agent.ok("execute_command", { command: "echo 6 * 7" })).toContain("42");
    expect(await agent.ok("show_diff", { content_a: "a", content_b: "b" })).toContain("Showing diff");
    await agent.fails("PATH_NOT_ALLOWED", "get_buffer", { buffer_path: ".env" });
    await agent.fails("INVALID_ARGUMENT", "get_buffer", { lines: 1 });
    const { contents } = await agent.client.readResource({ uri: "nvim://quickfix" });
    expect(contents[0].text).toContain("here");
  });
});

test("lists the same tools as the editor's own server, and says when they change", async () => {
  const { nvim, agent: overHttp, project } = await startEditor();
  const register =
    "require('mcp_server').register_tool({ name = ..., description = 'x', needs = 'read', run = os.date })";
  await nvim.lua(register, "first");
  const { agent } = await startCommand(project);
  expect(await agent.client.listTools()).toEqual(await overHttp.client.listTools());

  let changes = 0;
  agent.client.setNotificationHandler(ToolListChangedNotificationSchema, () => void changes++);
  await agent.ok("list_buffers");
  await nvim.lua(register, "second");
  await expect.poll(() => changes).toBe(1);
  expect((await agent.client.listTools()).tools.map(({ name }) => name)).toContain("second");
});

test("--tools, --max-lines and --no-exec narrow an attached editor, and --allow flags do not widen it", async () => {
  const { agent: overHttp, project } = await startEditor({ files, options: { allow_execute: 1 } });
  const { agent } = await startCommand(project, ["--tools", "core", "--max-lines", "3", "--no-exec", "--allow-edit"]);
  expect((await agent.client.listTools()).tools).toHaveLength(17);
  const { text, notices } = await agent.call("get_buffer", { buffer_path: "long.txt" });
  expect(text).toMatch(/3: line 3$/);
  expect(notices).toContain("not --allow flags");
  expect(await agent.fails("PERMISSION_DENIED", "list_changes")).toContain("--tools");
  expect(await agent.fails("PERMISSION_DENIED", "execute_command", { command: "echo" })).toContain("--no-exec");
  await overHttp.ok("execute_command", { command: "echo" });
  const edit = { buffer_path: "long.txt", action: "delete", start_line: 1 };
  expect(await agent.fails("PERMISSION_DENIED", "edit_buffer", edit)).toContain("g:mcp_server_allow_edit");
});

test("refuses bad lines one by one, prints only protocol, and goes on", async () => {
  const { send, next, stderr, lines } = spawnCommand(makeScratch(files), [...MINIMAL, "--debug"], {
    env: { NODE_OPTIONS: "--max-old-space-size=256" },
  });
  const refused = async (message: unknown) => {
    send(message);
    const { id, error } = await next();
    return `${id} ${error.message}`;
  };
  const huge = { jsonrpc: "2.0", method: "tools/call", params: { id: 9, text: "x".repeat(17 * 1024 * 1024) } };
  expect(await refused("{not json")).toMatch(/^null .*not JSON/);
  expect(await refused({ id: 1 })).toMatch(/^1 .*not a JSON-RPC/);
  expect(await refused({ id: 2, ...huge })).toMatch(/^2 TOO_LARGE.*16 MiB/);
  expect(await refused({ ...huge, id: "last" })).toMatch(/^last TOO_LARGE/);
  const nested = (depth: number) => `{"jsonrpc":"2.0","id":3,"method":"no/such","params":{"a":${nest(depth - 2)}}}`;
  expect(await refused(nested(64))).toBe("3 Method not found");
  for (const depth of [65, 8_000_000]) expect(await refused(nested(depth))).toMatch(/^3 TOO_LARGE.*64 deep/);
  expect(await refused(Array(257).fill(rpc("ping")))).toMatch(/^null TOO_LARGE.*batch/);

  send([toolCall("get_buffer", { buffer_path: "a.txt" }, 4), { jsonrpc: "2.0", id: 5, method: "ping" }]);
  expect(await next()).toMatchObject([{ id: 4, result: { content: expect.any(Array) } }, { id: 5 }]);
  expect(stderr()).toContain("Using an embedded");
  expect(lines).toEqual([]);
});

test("a busy editor holds 256 calls, and a cancelled one gets no answer", async () => {
  const nvim = await startNeovim();
  const socket = await nvim.eval<string>("v:servername");
  await nvim.type("g");
  const { send, next } = spawnCommand(nvim.scratch, ["--socket", socket]);
  const cancel = { jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: 1 } };
  const calls = Array.from({ length: 257 }, (_, index) => toolCall("list_buffers", {}, index + 1));
  send([...calls, calls[1], cancel].map((message) => JSON.stringify(message)).join("\n"));
  expect(await next()).toMatchObject({ id: 257, error: { message: expect.stringContaining("256 calls") } });
  expect(await next()).toMatchObject({ id: null, error: { message: expect.stringContaining("its own id") } });
  await nvim.type("<Esc>");
  const answered = [];
  while (answered.length < 255) answered.push((await next()).id);
  expect(answered.sort((a, b) => a - b)).toEqual(calls.slice(1, 256).map(({ id }) => id));
});

test("--port serves HTTP, with NVIM_MCP_TOKEN as its token", async () => {
  const project = makeScratch(files);
  const { child, stderr } = spawnCommand(project, [...MINIMAL, "--port", "0"], { env: { NVIM_MCP_TOKEN: "sesame" } });
  child.stdin.end();
  const url = await until(() => stderr().match(/listening on (\S+)/)?.[1]);
  await expect(connect(url)).rejects.toThrow(/Authorization/);
  const agent = await connect(url, "tester", { authorization: "Bearer sesame" });
  expect(await agent.ok("get_buffer", { buffer_path: "a.txt" })).toContain("2: two");
  const second = runCommand(project, ["--port", new URL(url).port]);
  expect(second).toMatchObject({ status: 1, stderr: expect.stringContaining("--port 0") });
});

test("--help, --version, and one line for a wrong flag or variable", () => {
  const project = makeScratch();
  expect(runCommand(project, ["--version"]).stdout).toBe(`${version}\n`);
  expect(runCommand(project, ["--help"]).stdout).toMatch(/--config-mode user\|minimal.*NVIM_MCP_CONFIG_MODE/s);
  for (const [flags, env, named] of [
    [["--bogus"], {}, "--bogus"],
    [["--mode", "remote"], {}, "--mode must be auto or attach or embedded"],
    [["--mode", "embedded", "--socket", "x"], {}, "takes no address"],
    [["--max-lines", "0"], {}, "from 1 to 2000"],
    [["--tools", "core,nope"], {}, "--tools must be"],
    [["--cwd", "missing"], {}, "--cwd must be a directory"],
    [[], { NVIM_MCP_ALLOW_EDIT: "maybe" }, "NVIM_MCP_ALLOW_EDIT must be"],
  ]) {
    const { status, stdout, stderr } = runCommand(project, flags, { env });
    expect({ status, stdout }).toEqual({ status: 2, stdout: "" });
    expect(stderr.trim().split("\n")).toEqual([expect.stringContaining(named)]);
  }
});

test("the manual names every flag and variable of --help", () => {
  const manual = readFileSync("doc/command-line.md", "utf8");
  const names = runCommand(makeScratch(), ["--help"]).stdout.match(/--[a-z-]+|NVIM_MCP_\w+/g);
  expect(names.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
});

test("takes its settings from the environment, and flags win", async () => {
  const project = makeScratch({ "sub/a.txt": "one\n" });
  const env = { NVIM_MCP_MODE: "attach", NVIM_MCP_CWD: "sub", NVIM_MCP_ALLOW_EDIT: "1", NVIM_MCP_ALLOW_SAVE: "true" };
  const { agent } = await startCommand(project, ["--mode", "embedded"], { env });
  await agent.ok("edit_text", { buffer_path: "a.txt", old_text: "one", new_text: "1" });
  expect(project.read("sub/a.txt")).toBe("1\n");
});
