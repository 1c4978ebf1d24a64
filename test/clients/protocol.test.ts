import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
import { expect, onTestFinished, test } from "vitest";
import { connect, EDIT, numbered, startEditor } from "../support/editor.ts";
import { rpc, send } from "../support/http.ts";
import { until } from "../support/neovim.ts";

const REGISTER =
  "require('mcp_server').register_tool({ name = ..., description = 'x', needs = 'read', run = function() end })";

/** A client that prefers 2026-07-28 and falls back where the server declines it, as Claude Code does. */
async function connectModern(url: string, name: string) {
  const client = new Client({ name, version: "1" }, { versionNegotiation: { mode: "auto" } });
  await client.connect(new StreamableHTTPClientTransport(new URL(url)));
  onTestFinished(() => client.close());
  const call = async (tool: string, args: object = {}): Promise<string> =>
    (await client.callTool({ name: tool, arguments: { ...args } })).content[0].text;
  return { client, call };
}

/** What arrives on a GET stream, and whether the server has ended it. */
async function openStream(url: string) {
  const response = await fetch(url, { headers: { accept: "text/event-stream" } });
  const stream = { text: "", ended: false };
  const sink = new WritableStream({
    write: (chunk) => {
      stream.text += chunk;
    },
    close: () => {
      stream.ended = true;
    },
  });
  response.body
    .pipeThrough(new TextDecoderStream())
    .pipeTo(sink)
    .catch(() => {});
  return stream;
}

test("two Claude Codes each have their own reads and changes, and so have other clients of different names", async () => {
  const { nvim, url } = await startEditor({ files: { "a.txt": numbered(3) }, open: ["a.txt"], options: EDIT });
  for (const names of [
    ["claude-code", "claude-code"],
    ["one", "other"],
  ]) {
    const [first, second] = [await connectModern(url, names[0]), await connectModern(url, names[1])];
    expect(first.client.getNegotiatedProtocolVersion()).toBe(names[0] === "one" ? "2026-07-28" : "2025-11-25");
    await first.call("get_buffer");
    await nvim.command("call append(0, 'typed')");
    await second.call("get_buffer");
    const before = await nvim.lines();
    expect(await first.call("edit_buffer", { action: "delete", start_line: 2 })).toMatch(/^STALE/);
    expect(await second.call("edit_text", { old_text: "line 3", new_text: "three" })).toContain("Replaced");
    expect(await first.call("undo_change")).toMatch(/^NOT_FOUND/);
    expect(await second.call("undo_change")).toContain("Undid");
    expect(await nvim.lines()).toEqual(before);
  }
});

test("clients over HTTP hear when a tool is registered or research is allowed, and of nothing else", async () => {
  const { nvim, url, agent } = await startEditor();
  const heard = { legacy: 0, modern: 0 };
  agent.client.setNotificationHandler(ToolListChangedNotificationSchema, () => void heard.legacy++);
  const { client } = await connectModern(url, "modern");
  client.setNotificationHandler("notifications/tools/list_changed", () => void heard.modern++);
  await client.listen({ toolsListChanged: true });
  const stream = await openStream(url);
  expect(agent.client.getServerCapabilities().tools.listChanged).toBe(true);

  await nvim.set("allow_edit", 1);
  await nvim.lua(REGISTER, "mine");
  await expect.poll(() => heard).toEqual({ legacy: 1, modern: 1 });
  await nvim.set("allow_research", 1);
  await expect.poll(() => heard).toEqual({ legacy: 2, modern: 2 });

  await nvim.command("McpServerStop");
  await until(() => stream.ended);
  expect(stream.text.match(/list_changed/g)).toHaveLength(2);
});

test("errors have the forms of the specification, and a new token ends the streams", async () => {
  const { nvim, url } = await startEditor();
  const answer = async (body: unknown, headers = {}) => JSON.parse((await send(url, body, headers)).text);
  for (const request of [
    rpc("tools/call"),
    rpc("tools/call", { name: 7 }),
    rpc("tools/call", { name: "get_cursor", arguments: "all" }),
    rpc("resources/read", {}),
    rpc("initialize", {}),
  ]) {
    expect(await answer(request), JSON.stringify(request)).toMatchObject({ id: 1, error: { code: -32602 } });
  }
  expect((await answer(rpc("tools/call", {}))).error.message).toMatch(/^params\.name: /);
  expect(await answer({ id: 4 })).toMatchObject({ id: 4, error: { code: -32600 } });
  expect(await answer(rpc("ping", {}, 5), { "mcp-protocol-version": "1999-01-01" })).toMatchObject({ id: 5 });
  for (const refusal of [await answer("{"), await answer(rpc("ping"), { origin: "https://example.com" })]) {
    expect(Object.keys(refusal)).toEqual(["jsonrpc", "error"]);
  }

  const stream = await openStream(url);
  await nvim.set("token", "s3cret");
  await until(() => stream.ended);
  const challenge = async (headers: object) => (await send(url, rpc("ping"), headers)).headers["www-authenticate"];
  expect(await challenge({})).toBe('Bearer realm="mcp-server.nvim"');
  expect(await challenge({ authorization: "Bearer wrong" })).toContain('error="invalid_token"');
  expect((await send(url, "", { accept: "text/event-stream" }, { method: "GET" })).status).toBe(401);
});

test("the list says which tools stay in the editor and which to load first, and Codex gets smaller results", async () => {
  const line = `\t${'"quoted" '.repeat(8)}\n`;
  const { url, agent } = await startEditor({ files: { "long.txt": line.repeat(1500) } });
  const { tools } = await agent.client.listTools();
  const names = (those: typeof tools) => those.map(({ name }) => name).sort();
  expect(names(tools.filter(({ annotations }) => annotations.openWorldHint !== false))).toEqual([
    "evaluate",
    "execute_command",
    "run_in_terminal",
    "send_to_terminal",
  ]);
  expect(names(tools.filter(({ _meta }) => _meta?.["anthropic/alwaysLoad"]))).toEqual([
    "edit_text",
    "get_buffer",
    "get_context",
    "get_diagnostics",
    "open_file",
  ]);
  expect(agent.client.getInstructions().split("\n")[0]).toContain("buffers can differ from the disk");

  const codex = await connect(url, "codex-mcp-client");
  const read = await codex.call("get_buffer", { buffer_path: "long.txt" });
  expect(JSON.stringify(read).length).toBeLessThan(40_000);
  expect(read.notices).toContain(`start_line=${read.text.split("\n").length}.`);
  expect((await agent.ok("get_buffer", { buffer_path: "long.txt" })).length).toBeGreaterThan(40_000);
});
