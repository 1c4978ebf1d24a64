if vim.g.loaded_mcp_server then
  return
end
vim.g.loaded_mcp_server = true

---@param name string the command without its prefix, and in lower case its function in ui/commands.lua
---@param opts vim.api.keyset.user_command
local function command(name, opts)
  opts.bar = true
  vim.api.nvim_create_user_command("McpServer" .. name, function(invocation)
    if vim.fn.has("nvim-0.10") == 0 then
      return vim.notify("mcp-server: needs Neovim 0.10 or later", vim.log.levels.ERROR)
    end
    require("mcp_server.ui.commands")[name:lower()](invocation)
  end, opts)
end

command("Start", { nargs = "?", desc = "Start the MCP server" })
command("Stop", { desc = "Stop the MCP server" })
command("Status", { desc = "Show the MCP server's URL and permissions" })
command("Config", {
  nargs = "?",
  desc = "Show the configuration to paste into an agent",
  complete = function(lead)
    return require("mcp_server.ui.clients").complete(lead)
  end,
})
command("Log", { desc = "Show the calls that agents made" })
command("Review", { desc = "Toggle the inline review of agents' changes" })
command("Accept", { range = true, bang = true, desc = "Accept agents' hunks" })
command("Reject", { range = true, bang = true, desc = "Reject agents' hunks" })
command("Undo", { nargs = "?", desc = "Undo an agent's change in every file it touched" })

local map = vim.api.nvim_set_keymap
for _, verdict in ipairs({ "Accept", "Reject" }) do
  local plug = "<Plug>(McpServer" .. verdict .. ")"
  map("n", plug, "<Cmd>McpServer" .. verdict .. "<CR>", { noremap = true })
  map("x", plug, ":McpServer" .. verdict .. "<CR>", { noremap = true, silent = true })
end
map("n", "<Plug>(McpServerNext)", "<Cmd>lua require('mcp_server.ui.review').jump(1)<CR>", { noremap = true })
map("n", "<Plug>(McpServerPrevious)", "<Cmd>lua require('mcp_server.ui.review').jump(-1)<CR>", { noremap = true })

local function autostart()
  if vim.g.mcp_server_autostart then
    ---@diagnostic disable-next-line: invisible
    require("mcp_server")._autostart()
  end
end

if vim.v.vim_did_enter == 1 then
  -- A plugin manager calls setup() right after this file, and its options must count.
  vim.schedule(autostart)
else
  vim.api.nvim_create_autocmd("VimEnter", { once = true, callback = autostart })
end
