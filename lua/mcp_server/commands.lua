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

---:McpServerWatch
---@param finish boolean
function M.watch(finish)
  local by_hand = require("mcp_server.turns.by_hand")
  if finish then
    by_hand.finish()
  elseif api.status().running or require("mcp_server.server.cli_connections").count() > 0 then
    by_hand.start()
  else
    require("mcp_server.user.notify").error("the server is not running. Run :McpServerStart first")
  end
end

return M
