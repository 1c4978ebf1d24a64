-- bash-language-server pushes once for each version, when ShellCheck has run. ShellCheck reads sourced files from disk.
local push = require("mcp_server.lsp.servers.push")

local api = vim.api

---@class mcp.BashRecord: mcp.ServerRecord
local M = {
  names = { "bashls", "bash-language-server" },
  follows_files = true,
  extensions = { "sh", "bash", "inc", "command" },
  config_files = { "{,.}shellcheckrc" },
  limit = "a sourced file has unsaved changes",
}

---@param client vim.lsp.Client
---@param buf integer
---@return string? name of an unsaved script that this one mentions
local function unsaved_source(client, buf)
  local content = table.concat(api.nvim_buf_get_lines(buf, 0, -1, false), "\n")
  for other in pairs(client.attached_buffers) do
    local name = other ~= buf and api.nvim_buf_is_loaded(other) and vim.fs.basename(api.nvim_buf_get_name(other))
    if name and vim.bo[other].modified and content:find(name, 1, true) then
      return name
    end
  end
end

---@async
function M.diagnostics(requester, buf)
  local unsaved = unsaved_source(requester.client, buf)
  push.open_again_if_outdated(requester, buf)
  local last = requester:wait_during("checking", function()
    return push.for_present_text(requester.state, buf)
  end)
  return last.items, unsaved and ("ShellCheck reads %s from disk. Save it first"):format(unsaved)
end

return M
