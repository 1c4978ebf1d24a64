-- The commands that show the server's state. They gather it here, since ui/ cannot import server/.
local api = require("mcp_server")

local M = {}

---:McpServerStatus
function M.status()
  require("mcp_server.ui.status").show(api.status(), require("mcp_server.server.cli_connections").count())
end

---:McpServerConfig
---@param agent string
function M.config(agent)
  require("mcp_server.ui.config_snippets").show(agent, api.status(), require("mcp_server.server.host").command)
end

return M
