-- bash-language-server pushes once for each version, when ShellCheck has run. ShellCheck reads sourced files from disk.
local async = require("mcp_server.call.async")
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

-- For a server whose log is turned down.
local SCAN_MS = 10000

M.taps = {
  -- Only its log says when it has its settings, and when it has read the workspace's scripts.
  ["window/logMessage"] = function(state, params)
    local step = params.message:match("BackgroundAnalysis: (%a+)")
    state.own.configured_at = state.own.configured_at or (step and async.now())
    state.own.scanned = state.own.scanned or vim.list_contains({ "Completed", "skipping", "stopped", "failed" }, step)
  end,
}

function M.has_loaded(state)
  return state.own.scanned or state.late or async.now() > state.since + SCAN_MS
end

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
  -- Of the files that it got before its settings, it checks only the last.
  local state = requester.state
  local sent = state.sent[api.nvim_buf_get_name(buf)] or math.huge
  if sent < (state.own.configured_at or state.since + SCAN_MS) and not push.for_present_text(state, buf) then
    push.open_again(requester, buf, true)
  end
  local last = requester:wait_during("checking", function()
    return push.for_present_text(requester.state, buf)
  end)
  return last.items, unsaved and ("ShellCheck reads %s from disk. Save it first"):format(unsaved)
end

return M
