-- Servers that answer textDocument/diagnostic.
local push = require("mcp_server.lsp.servers.push")

---@class mcp.PullRecord: mcp.ServerRecord
local M = { on_demand = true }

local METHOD_NOT_FOUND = -32601

---Asks until the server has not called for a refresh meanwhile.
---@async
---@param requester mcp.Requester
---@param buf integer
---@param is_idle fun(): boolean
---@return lsp.Diagnostic[]?
function M.ask(requester, buf, is_idle)
  local params = {
    textDocument = { uri = vim.uri_from_bufnr(buf) },
    identifier = vim.tbl_get(requester.client.server_capabilities, "diagnosticProvider", "identifier"),
  }
  local report, problem
  repeat
    requester:wait_until(is_idle)
    local refreshes = requester.state.refreshes
    report, problem = requester:ask("textDocument/diagnostic", params)
  until refreshes == requester.state.refreshes and is_idle()
  if problem and problem.code == METHOD_NOT_FOUND then
    return push.diagnostics(requester, buf)
  end
  return report and report.items
end

---@async
function M.diagnostics(requester, buf)
  local items = M.ask(requester, buf, function()
    return next(requester.state.work) == nil
  end)
  if not items then
    return nil
  end
  -- Some servers push what a slower checker finds, beside what they answer.
  local last_push = push.for_present_text(requester.state, buf)
  for _, extra in ipairs(last_push and last_push.items or {}) do
    local repeated = vim.iter(items):any(function(item)
      return item.message == extra.message and item.range.start.line == extra.range.start.line
    end)
    items[#items + 1] = not repeated and extra or nil
  end
  return items
end

return M
