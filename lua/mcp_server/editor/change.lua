-- What every changing tool shares: waiting for the editor, the CHANGE arguments, and the transaction.
local config = require("mcp_server.config")
local permissions = require("mcp_server.permissions")
local readiness = require("mcp_server.editor.readiness")
local transaction = require("mcp_server.editor.transaction")

local M = {}

---Whether the call asks for its change to be saved. Raises at once if that is not allowed.
---@param call mcp.Call
---@return boolean
function M.wants_save(call)
  if call.args.save == nil then
    return config.get("autosave") and permissions.allows("save", call)
  elseif call.args.save then
    permissions.need(call, "save", "save: true")
  end
  return call.args.save
end

---Returns a plan that was made with nothing happening since, at a moment when it can be applied.
---@param call mcp.Call
---@param make_plan fun(): mcp.FilePlan[]
---@return mcp.FilePlan[]
local function plan_when_ready(call, make_plan)
  while true do
    readiness.for_text(call)
    local waits = call.waits
    local plan = make_plan()
    call:wait_while(function()
      for _, entry in ipairs(plan) do
        local reason = entry.buf and readiness.holds_positions(entry.buf)
        if reason then
          return reason
        end
      end
    end)
    if call.waits == waits then
      return plan
    end
  end
end

---Makes a change. `make_plan` only reads and never awaits slow work: it is called again whenever it, or the
---editor, had to be waited for.
---@param call mcp.Call
---@param make_plan fun(): mcp.FilePlan[]
---@param opts mcp.TransactionOptions `save` forces saving; else the call's arguments decide
---@return mcp.Outcome
function M.make(call, make_plan, opts)
  opts.save = M.wants_save(call) or opts.save
  return transaction.run(call, plan_when_ready(call, make_plan), opts)
end

return M
