-- Runs the steps of all agents' turns one after another, in the order of their events. A step goes on in the
-- background when its hook can wait no longer.
local async = require("mcp_server.call.async")
local events = require("mcp_server.events")

local M = {}

---@type { work: async fun(), on_end?: function }[]
local steps = {}
---@type mcp.Task?
local running

local function run_next()
  local step = table.remove(steps, 1)
  running = step and async.spawn("turn", step.work)
  if running then
    running:on_end(function()
      if step.on_end then
        step.on_end()
      end
      run_next()
    end)
  end
end

---@param work async fun()
---@param on_end? function is called however it ends
function M.add(work, on_end)
  table.insert(steps, { work = work, on_end = on_end })
  if not running then
    run_next()
  end
end

events.on("stopped", function()
  local dropped = steps
  steps = {}
  if running then
    running:cancel()
  end
  for _, step in ipairs(dropped) do
    if step.on_end then
      step.on_end()
    end
  end
end)

return M
