local errors = require("mcp_server.errors")
local json = require("mcp_server.json")
local permissions = require("mcp_server.permissions")
local registered_tools = require("mcp_server.ops.registered_tools")
local run_code = require("mcp_server.user.run_code")
local typing = require("mcp_server.user.typing")

local M = {}

---@async
---@param call mcp.Call
---@param args table<string, any>
function M.run_registered(call, args)
  local tool = registered_tools.find(call.tool)
  if not tool then
    return errors.raise("NOT_FOUND", "No tool %s is registered. List the tools again.", call.tool)
  end
  permissions.need(call, tool.needs)
  if tool.needs == "read" then
    typing.for_text(call)
  else
    typing.for_pause(call)
  end
  call:begin()
  local ok, result = run_code.run(call, function()
    local returned, value, problem = xpcall(tool.run, function(thrown)
      call.traceback = debug.traceback(tostring(thrown), 2)
      return thrown
    end, args)
    if not returned then
      error(value, 0)
    elseif not value and type(problem) == "string" then
      error(problem, 0)
    end
    return value
  end)
  if not ok then
    -- Raising a string again would replace the traceback of the tool with that of this line.
    error(errors.from(result), 0)
  elseif result == nil or type(result) == "string" then
    return { text = result or "Done" }
  end
  return { json = json.encode(result) }
end

return M
