-- :McpServerStatus
local M = {}

function M.show()
  local status = require("mcp_server").status()
  local allowed = require("mcp_server.permissions").summary()
  local states = vim.tbl_map(function(permission)
    return ("%s %s"):format(permission, allowed[permission] and "on" or "off")
  end, { "edit", "save", "execute", "research" })
  local attached = require("mcp_server.server.cli_connections").count()
  local state = status.running and "running on " .. status.url or attached > 0 and "no URL" or "stopped"
  local lines = {
    "mcp-server: " .. state .. (attached > 0 and ("; %d attached by nvim-mcp-server"):format(attached) or ""),
    table.concat(states, ", "),
    status.pending > 0 and ("%d pending; see :McpServerReview"):format(status.pending) or nil,
  }
  vim.api.nvim_echo({ { table.concat(lines, "\n") } }, true, {})
end

return M
