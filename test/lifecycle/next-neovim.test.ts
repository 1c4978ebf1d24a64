import { expect, test } from "vitest";
import { startNeovim } from "../support/editor.ts";

test(":checkhealth says when Neovim is newer than the versions tested", async () => {
  // No such release can be installed.
  const init = `setmetatable(vim.version, { __call = function() return { major = 0, minor = 99, patch = 1 } end })`;
  const nvim = await startNeovim({ init });
  await nvim.command("silent checkhealth mcp_server");
  expect((await nvim.lines()).join("\n")).toMatch(
    /WARNING Neovim 0\.99\.1 is newer than the versions tested.*OK A call/s,
  );
});
