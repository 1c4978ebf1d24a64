-- What a host must know without asking the editor. It is pushed whenever it changes.
local config = require("mcp_server.config")

local M = {}

---@class mcp.Settings
---@field version string
---@field instance string tells this Neovim from every other
---@field token? string
---@field locked boolean the token is set but unusable, so every request is refused
---@field groups string[]
---@field custom mcp.CustomToolListing[]
---@field cwd string

local INSTANCE = vim.fn.sha256(("%d %.0f"):format(vim.uv.os_getpid(), vim.uv.hrtime())):sub(1, 12)

---@type table<integer, true>
local channels = {}

---@return mcp.Settings
function M.current()
  local token, problem = config.get("token")
  return {
    version = require("mcp_server.version"),
    instance = INSTANCE,
    token = token,
    locked = problem ~= nil,
    groups = require("mcp_server.permissions").groups(),
    custom = require("mcp_server.ops.registered_tools").listings(),
    cwd = require("mcp_server.files.project").directory(),
  }
end

function M.push()
  require("mcp_server.server.discovery").refresh()
  for channel in pairs(channels) do
    if not pcall(vim.rpcnotify, channel, "mcp_server:settings", M.current()) then
      M.unsubscribe(channel)
    end
  end
end

---Connects a host: it gets the settings from now on, and the editor starts to watch what ops depend on.
---@param channel integer
---@return mcp.Settings
function M.subscribe(channel)
  if not next(channels) then
    require("mcp_server.server.autocmds").start(M.push)
    vim.cmd([[
      function! McpServerOptionChanged(...) abort
        call v:lua.require'mcp_server.server.subscribers'.push()
      endfunction
      call dictwatcheradd(g:, 'mcp_server_*', 'McpServerOptionChanged')
    ]])
  end
  channels[channel] = true
  return M.current()
end

---@param channel integer
function M.unsubscribe(channel)
  if not channels[channel] then
    return
  end
  channels[channel] = nil
  require("mcp_server.server.dispatch").cancel_all(channel)
  if not next(channels) then
    require("mcp_server.server.autocmds").stop()
    vim.cmd([[call dictwatcherdel(g:, 'mcp_server_*', 'McpServerOptionChanged')]])
  end
end

return M
