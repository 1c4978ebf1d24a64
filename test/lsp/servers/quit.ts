import type { Neovim } from "../../support/neovim.ts";

/** Quits the editor after killing its jdtls, which would go on writing into the folder that is removed. */
export async function quitWithServers(nvim: Neovim): Promise<void> {
  await nvim.lua(`
    for _, pid in ipairs(vim.api.nvim_get_proc_children(vim.fn.getpid())) do
      if (vim.api.nvim_get_proc(pid) or {}).name == "java" then vim.uv.kill(pid, "sigkill") end
    end`);
  await nvim.quit();
}
