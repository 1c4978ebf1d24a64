import { expect, test } from "vitest";
import { MINIMAL, spawnCommand, toolCall } from "../support/command.ts";
import { makeScratch } from "../support/editor.ts";

test("the command starts with flags and variables that were written for neovim-use-mcp", async () => {
  const env = { NVIM_MCP_ALLOW_EXEC: "off", NVIM_MCP_ALLOW_EDIT: "yes", NVIM_MCP_LSP_WAIT_MS: "60000" };
  const flags = [...MINIMAL, "--tools", "full", "--diag-wait-ms", "90000"];
  const { send, next, stderr } = spawnCommand(makeScratch({ a: "one\n" }), flags, { env });
  send(toolCall(1, "edit_text", { path: "a", old_text: "one", new_text: "two" }));
  expect((await next()).result.content[0].text).toContain("Replaced 1 match");
  send(toolCall(2, "evaluate", { code: "1" }));
  expect((await next()).result.content[0].text).toMatch(/^PERMISSION_DENIED/);
  await expect
    .poll(stderr)
    .toMatch(/--tools full is ignored.*50000 ms, not the 60000 in NVIM_MCP_LSP_WAIT_MS.*the 90000 in --diag-wait-ms/s);
});
