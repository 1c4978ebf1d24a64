-- What each :McpServer command does.
local M = {}

---@alias mcp.Invocation vim.api.keyset.create_user_command.command_args

---@param invocation mcp.Invocation
function M.start(invocation)
  require("mcp_server").start(vim.trim(invocation.args))
end

function M.stop()
  require("mcp_server").stop()
end

function M.status()
  local status = require("mcp_server").status()
  local allowed = require("mcp_server.permissions").summary()
  local states = vim.tbl_map(function(permission)
    return ("%s %s"):format(permission, allowed[permission] and "on" or "off")
  end, { "edit", "save", "execute", "research" })
  local lines = {
    "mcp-server: " .. (status.running and "running on " .. status.url or "stopped"),
    table.concat(states, ", "),
    status.pending > 0 and ("%d pending; see :McpServerReview"):format(status.pending) or nil,
  }
  vim.api.nvim_echo({ { table.concat(lines, "\n") } }, true, {})
end

---@param invocation mcp.Invocation
function M.config(invocation)
  require("mcp_server.ui.clients").show(vim.trim(invocation.args))
end

function M.log()
  require("mcp_server.ui.log").open()
end

function M.review()
  require("mcp_server.ui.review").toggle()
end

---@param invocation mcp.Scope
function M.accept(invocation)
  require("mcp_server.ui.verdicts").accept(invocation)
end

---@param invocation mcp.Scope
function M.reject(invocation)
  require("mcp_server.ui.verdicts").reject(invocation)
end

---@param invocation mcp.Invocation
function M.undo(invocation)
  require("mcp_server.ui.verdicts").undo(vim.trim(invocation.args))
end

return M
