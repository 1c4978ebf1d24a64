-- The nvim-mcp-server commands that are attached to this editor.
local settings = require("mcp_server.settings")

local M = {}

---By channel: whether the user has stopped it.
---@type table<integer, boolean>
local stopped = {}

---Neovim has no event for the closing of a channel that is not a job.
local function forget_closed()
  for channel in pairs(stopped) do
    if not vim.api.nvim_get_chan_info(channel).id then
      stopped[channel] = nil
      settings.unsubscribe(channel)
    end
  end
end

---@param channel integer
---@return mcp.Settings
function M.admit(channel)
  vim.api.nvim_create_autocmd("SafeState", {
    group = vim.api.nvim_create_augroup("mcp_server.guests", {}),
    desc = "mcp-server: notice when nvim-mcp-server has gone",
    callback = function()
      forget_closed()
      return next(stopped) == nil
    end,
  })
  stopped[channel] = false
  return settings.subscribe(channel)
end

---@return integer count of those that are served
function M.count()
  forget_closed()
  return #vim.tbl_filter(function(is_stopped)
    return not is_stopped
  end, vim.tbl_values(stopped))
end

---@param channel integer
---@return boolean
function M.is_stopped(channel)
  return stopped[channel] == true
end

---Stops or resumes those that are attached now. One that attaches later is served.
---@param value boolean
function M.set_stopped(value)
  for channel in pairs(stopped) do
    stopped[channel] = value
    pcall(vim.rpcnotify, channel, "mcp_server:stopped", value)
    if value then
      require("mcp_server.rpc").fail_all(channel)
    end
  end
end

return M
