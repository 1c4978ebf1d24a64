-- Servers that answer textDocument/diagnostic.
local compat = require("mcp_server.compat")
local push = require("mcp_server.lsp.servers.push")
local text = require("mcp_server.text")

---@class mcp.PullRecord: mcp.ServerRecord
local M = { on_demand = true }

local METHOD_NOT_FOUND = -32601

---Adds those of `more` that `items` lack.
---@param items lsp.Diagnostic[]
---@param more lsp.Diagnostic[]
function M.merge(items, more)
  local known = {}
  for _, item in ipairs(items) do
    known[item.range.start.line .. tostring(item.message)] = true
  end
  for _, item in ipairs(more) do
    items[#items + 1] = not known[item.range.start.line .. tostring(item.message)] and item or nil
  end
end

---Asks each of the server's providers, and again if the server calls for a refresh meanwhile.
---@async
---@param requester mcp.Requester
---@param buf integer
---@return lsp.Diagnostic[]?
---@return string? doubt
function M.ask(requester, buf)
  local providers, refreshes = compat.diagnostic_providers(requester.client, buf), requester.state.refreshes
  local items, asked = {}, {}
  for _, provider in ipairs(providers[1] and providers or { {} }) do
    local identifier = type(provider.identifier) == "string" and provider.identifier or nil
    if not asked[identifier or ""] then
      asked[identifier or ""] = true
      local params = { textDocument = { uri = vim.uri_from_bufnr(buf) }, identifier = identifier }
      local report, problem = requester:ask("textDocument/diagnostic", params)
      if problem and problem.code == METHOD_NOT_FOUND then
        return push.diagnostics(requester, buf)
      elseif not (report and report.items) then
        return nil, problem and ("it gave no answer: %s"):format(text.truncate(tostring(problem.message), 200))
      end
      M.merge(items, report.items)
    end
  end
  if refreshes ~= requester.state.refreshes then
    return M.ask(requester, buf)
  end
  return items
end

---@async
function M.diagnostics(requester, buf)
  local state, items, doubt = requester.state, nil, nil
  local function is_idle()
    return next(state.work) == nil
  end
  repeat
    requester:wait_during("working", is_idle)
    items, doubt = M.ask(requester, buf)
  until is_idle()
  -- Some servers push what a slower checker finds, beside what they answer.
  local pushed = push.for_present_text(state, buf)
  if items and pushed then
    M.merge(items, pushed.items)
  end
  return items, doubt
end

return M
