// Not among the tests of each version: conda-forge's Neovim 0.10 has no tree-sitter parsers.
import { expect, test } from "vitest";
import { EDIT, startEditor } from "../support/editor.ts";

test("the inline review shows old lines in their syntax colours", async () => {
  const files = { "a.lua": 'local name = "old"\n' };
  const { nvim, agent } = await startEditor({ files, open: ["a.lua"], options: EDIT });
  await nvim.lua("vim.treesitter.start()");
  await agent.ok("edit_text", { old_text: '"old"', new_text: '"new"' });
  await nvim.type(":McpServerReview<CR>");
  const oldLine = await nvim.lua(`
    local namespace = vim.api.nvim_create_namespace("mcp_server.review")
    for _, mark in ipairs(vim.api.nvim_buf_get_extmarks(0, namespace, 0, -1, { details = true })) do
      if mark[4].virt_lines then return mark[4].virt_lines[1] end
    end`);
  expect(oldLine).toContainEqual(["local", expect.arrayContaining(["@keyword.lua"])]);
  expect(oldLine).toContainEqual(["old", expect.arrayContaining(["@string.lua", "McpServerDeleteText"])]);
});
