-- Eclipse's jdtls names no version, and is silent when nothing changed. One of its commands checks a file at once,
-- and pushes the findings before it returns.
local async = require("mcp_server.call.async")

---@class mcp.JdtlsRecord: mcp.ServerRecord
local M = {
  names = { "jdtls", "jdt language server" },
  reads_open_files = true,
  extensions = { "java" },
  config_files = { "pom.xml", "*.gradle{,.kts}", ".classpath", ".project", ".settings/*.prefs" },
}

-- It handles file events on another thread.
local EVENT_MS = 300

M.taps = {
  ["language/status"] = function(state, params)
    state.own.started = state.own.started or params.type == "ServiceReady"
  end,
}

function M.has_loaded(state)
  return state.own.started or (state.late == true and next(state.work) == nil)
end

-- A build returns once it has taken in the files that changed, and indexed them.
---@async
function M.ready(requester)
  local state = requester.state
  local written_at = state.closed_written_at
  if written_at > (state.own.built_after or -math.huge) then
    requester:wait_until(function()
      return async.now() > written_at + EVENT_MS
    end)
    requester:ask("java/buildWorkspace", { false })
    state.own.built_after = written_at
  end
  return true
end

---@async
function M.diagnostics(requester, buf)
  M.ready(requester)
  local state, path = requester.state, vim.api.nvim_buf_get_name(buf)
  local arguments = { vim.uri_from_bufnr(buf), "thisFile", false, true }
  local asked = async.now()
  local _, problem =
    requester:ask("workspace/executeCommand", { command = "java.project.refreshDiagnostics", arguments = arguments })
  local last = state.pushes[path]
  return not problem and last and last.at >= asked and last.items or nil
end

return M
