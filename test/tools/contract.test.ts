import { expect, test } from "vitest";
import { FAMILIES } from "../../ts/tools/index.ts";
import { startEditor } from "../support/editor.ts";

const BREAK = "require('mcp_server.ops.cursor').get_cursor = function() return { buffer = 1, line = 'one' } end";

test("each record has an op and each op a record, and the tests notice a reply of another shape", async () => {
  const { nvim, agent } = await startEditor();
  for (const [family, records] of Object.entries(FAMILIES)) {
    const ops = await nvim.lua<string[]>("return vim.tbl_keys(require('mcp_server.ops.' .. ...))", family);
    expect(ops.sort()).toEqual(records.map(({ name }) => name).sort());
  }
  await nvim.lua(BREAK);
  expect(await agent.fails("BROKEN_CONTRACT", "get_cursor")).toMatch(/expected number, received string.*at line/s);
});

test("outside the tests, replies are not checked", async () => {
  const { nvim, agent } = await startEditor({ env: { NVIM_MCP_CHECK_REPLIES: "" } });
  await nvim.lua(BREAK);
  expect(await agent.json("get_cursor")).toEqual({ buffer: 1, line: "one" });
});
