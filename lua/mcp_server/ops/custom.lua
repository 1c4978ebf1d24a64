local custom = require("mcp_server.custom")
local errors = require("mcp_server.errors")
local permissions = require("mcp_server.permissions")
local quiet = require("mcp_server.editor.quiet")
local readiness = require("mcp_server.editor.readiness")

---@type table<string, mcp.Op>
local M = {}

M.run_registered = {
  run = function(call, args)
    local tool = custom.find(call.tool)
    if not tool then
      return errors.raise("NOT_FOUND", "No tool %s is registered. List the tools again.", call.tool)
    end
    permissions.need(call, tool.needs)
    readiness.for_text(call)
    call:begin()
    local result = quiet.with_modifiers("silent", function()
      return tool.run(args)
    end)
    return { text = type(result) == "string" and result or require("mcp_server.editor.json").encode(result) }
  end,
}

return M
