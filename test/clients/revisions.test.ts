import { cpSync, rmSync } from "node:fs";
import { Client, StreamableHTTPClientTransport, type Transport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { describe, expect, onTestFinished, test } from "vitest";
import { launch } from "../support/command.ts";
import { EDIT, makeScratch, startEditor } from "../support/editor.ts";
import { rpc, send } from "../support/http.ts";
import type { Scratch } from "../support/neovim.ts";

const REVISION = "2026-07-28";
const options = { files: { "a.txt": "one\n" }, open: ["a.txt"], options: EDIT };
const edit = { name: "edit_text", arguments: { old_text: "one", new_text: "1" } };

async function connectPinned(transport: Transport) {
  const client = new Client({ name: "modern", version: "1" }, { versionNegotiation: { mode: { pin: REVISION } } });
  await client.connect(transport);
  onTestFinished(() => client.close());
  return client;
}

const TRANSPORTS = {
  HTTP: (url: string) => new StreamableHTTPClientTransport(new URL(url)),
  stdio: (_: string, project: Scratch) => new StdioClientTransport(launch(project, [])),
};

describe.each(Object.entries(TRANSPORTS))(`a 2.x client pinned to ${REVISION}, over %s`, (_, transportTo) => {
  test("gets the same tools, instructions and results as a 1.x client beside it", async () => {
    const { nvim, url, agent, project } = await startEditor(options);
    const client = await connectPinned(transportTo(url, project));
    expect(client.getNegotiatedProtocolVersion()).toBe(REVISION);
    expect(client.getInstructions()).toBe(agent.client.getInstructions());
    expect((await client.listTools()).tools).toEqual((await agent.client.listTools()).tools);

    expect((await client.callTool(edit)).content[0].text).toContain("Change 1: not saved");
    expect(await nvim.lines()).toEqual(["1"]);
    expect((await agent.json("list_changes")).items).toMatchObject([{ client: "modern" }]);
    const refused = await client.callTool({ name: "save_buffer" });
    expect(refused).toMatchObject({ isError: true, content: [{ text: expect.stringMatching(/^PERMISSION_DENIED/) }] });

    expect((await client.listResources()).resources.map(({ name }) => name)).toContain("a.txt");
    expect((await client.readResource({ uri: "nvim://buffer/current" })).contents[0].text).toContain("1: 1");
    await expect(client.readResource({ uri: "nvim://nothing" })).rejects.toThrow("NOT_FOUND");
  });

  test("cancels a call that waits", async () => {
    const { nvim, url, project } = await startEditor(options);
    const client = await connectPinned(transportTo(url, project));
    await client.callTool({ name: "list_buffers" });
    await nvim.type("q:");
    const cancel = new AbortController();
    const call = client.callTool({ name: "open_file", arguments: { path: "a.txt" } }, { signal: cancel.signal });
    const outcome = () =>
      nvim.lua("return require('mcp_server.call.log').entries()[2]").then((entry) => entry?.outcome);
    await expect.poll(outcome).toBe("running");
    cancel.abort();
    await expect(call).rejects.toThrow();
    await expect.poll(outcome).toBe("cancelled");
  });
});

test(`?cwd= holds in ${REVISION} too`, async () => {
  const { nvim, url, project } = await startEditor(options);
  const client = await connectPinned(TRANSPORTS.HTTP(`${url}?cwd=${project.home}`));
  expect((await client.callTool(edit)).content[0].text).toMatch(/^PATH_NOT_ALLOWED/);
  expect(await nvim.lines()).toEqual(["one"]);
});

test(`the code for ${REVISION} is not read until a client needs it, and an unknown revision is told of it`, async () => {
  const scratch = makeScratch();
  for (const folder of ["lua", "plugin", "rplugin"]) cpSync(folder, scratch.path(folder), { recursive: true });
  rmSync(scratch.path("rplugin/node/mcp-server/dist/modern.js"));
  const { agent, url } = await startEditor({ scratch, plugin: false, init: "vim.opt.rtp:prepend(vim.fn.getcwd())" });
  await agent.ok("get_cursor");
  const ping = (revision: string) => send(url, rpc("ping"), { "mcp-protocol-version": revision });
  expect(await ping(REVISION)).toMatchObject({ status: 500, text: expect.stringContaining("modern.js") });
  expect(await ping("2099-01-01")).toMatchObject({ status: 400, text: expect.stringContaining(REVISION) });
});
