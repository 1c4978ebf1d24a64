import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { BUILT_IN } from "../../ts/tools/index.ts";
import { startEditor, startNeovim } from "../support/editor.ts";

const REGISTER = "require('mcp_server').register_tool";

test("the manual's example works when it is registered before the server starts", async () => {
  const init = readFileSync("doc/extending.md", "utf8").match(/```lua\n(.*?)```/s)?.[1];
  const { nvim, agent } = await startEditor({ init });
  const listed = (await agent.client.listTools()).tools.find(({ name }) => name === "find_help");
  expect(listed).toMatchObject({ inputSchema: { required: ["topic"] }, annotations: { readOnlyHint: true } });
  expect(await agent.json("find_help", { topic: "buf" })).toHaveLength(20);
  const found = await agent.json("find_help", { topic: "nvim_buf_set_lines", limit: "1" });
  expect(found).toEqual([{ tag: "nvim_buf_set_lines()", path: expect.stringMatching(/api\.txt$/) }]);
  await agent.fails("INVALID_ARGUMENT", "find_help");
  await agent.fails("INVALID_ARGUMENT", "find_help", { topic: "a", other: 1 });
  await nvim.command("McpServerLog");
  await expect.poll(() => nvim.screen()).toContain("find_help");
});

test("a tool registered later passes the gate, and its failures and large results are handled", async () => {
  const { nvim, agent } = await startEditor();
  const register = async (body: string, needs = "read") => {
    await nvim.lua(`${REGISTER}({ name = "mine", description = [[${body}]], needs = "${needs}",
      input_schema = { properties = {}, required = {} }, run = function() ${body} end })`);
    await expect
      .poll(async () => (await agent.client.listTools()).tools.filter(({ name }) => name === "mine"))
      .toMatchObject([{ description: body, inputSchema: { type: "object", properties: {} } }]);
    return agent.call("mine");
  };
  expect((await register("vim.g.ran = 1", "edit")).text).toMatch(/^PERMISSION_DENIED.*g:mcp_server_allow_edit/);
  expect(await nvim.eval("exists('g:ran')")).toBe(0);
  await nvim.set("allow_edit", 1);
  expect(await agent.ok("mine")).toBe("Done");
  expect((await register("print('a\\nb\\nc') return 'text'")).text).toBe("text");
  expect((await register("error('boom')")).text).toBe("EDITOR_ERROR: boom");
  expect((await register("return io.open('missing')")).text).toMatch(/^EDITOR_ERROR: missing: No such file/);
  expect((await register("return vim.fn.input('? ')")).notices).toContain("asked a question");
  const large = await register("return vim.fn.range(50000)");
  expect([JSON.parse(large.text)[1], large.notices.slice(0, 3)]).toEqual([1, "Cut"]);
  expect(await nvim.mode()).toEqual({ mode: "n", blocking: false });
});

test("a tool may have the name of an op that is not a tool", async () => {
  const init = `${REGISTER}({ name = "unsaved", description = "d", needs = "read", run = function() return "mine" end })`;
  const { agent } = await startEditor({ init });
  expect(await agent.ok("unsaved")).toBe("mine");
});

test("a wrong field, or a built-in tool's name, is refused at once", async () => {
  const nvim = await startNeovim();
  const register = (fields: object) =>
    nvim.lua(`${REGISTER}(vim.tbl_extend("force", { name = "x", description = "d", run = print }, ...))`, fields);
  for (const name of BUILT_IN.keys()) await expect(register({ name }), name).rejects.toThrow("built-in");
  for (const fields of [
    { name: "a b" },
    { description: "" },
    { run: 1 },
    { needs: "all" },
    { input_schema: { type: "array" } },
    { input_schema: { properties: { a: "string" } } },
    { input_schema: { required: true } },
    { input_schema: { required: ["unlisted"] } },
  ]) {
    await expect(register(fields)).rejects.toThrow(`register_tool: ${Object.keys(fields)[0]}`);
  }
  expect(await nvim.lua("return package.loaded['mcp_server.ops.buffers'] == nil")).toBe(true);
});
