-- Makes a server read its config files again. Some do that when told of new settings, and not on a file event.
local async = require("mcp_server.call.async")
local compat = require("mcp_server.compat")

local M = {}

-- A server reads its settings in steps, each of which asks the editor for a section.
local STEP_MS = 250

M.taps = {
  ["workspace/configuration"] = function(state)
    state.own.asked_for_settings = async.now()
  end,
}

---Returns once the server has taken in every config file that has changed.
---@async
---@param requester mcp.Requester
function M.refresh(requester)
  local state, own = requester.state, requester.state.own
  if state.configured_at > (own.reconfigured or -math.huge) then
    own.reconfigured = async.now()
    compat.notify(requester.client, "workspace/didChangeConfiguration", { settings = vim.NIL })
    -- It then scans the workspace, as it does for a new file.
    state.appeared_at = own.reconfigured
  end
  requester:wait_during("reading its configuration", function()
    local asked = own.asked_for_settings or -math.huge
    return not own.reconfigured or (asked > own.reconfigured and async.now() > asked + STEP_MS)
  end)
end

return M
