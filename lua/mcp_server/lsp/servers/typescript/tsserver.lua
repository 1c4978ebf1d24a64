-- Requests to TypeScript's compiler, which its language servers pass straight on.
local M = {}

---@param requester mcp.Requester
---@param command string
---@param args table
---@param config? table
---@return async fun(): any body
function M.send(requester, command, args, config)
  local params = { command = "typescript.tsserverRequest", arguments = { command, args, config } }
  local answer = requester:send("workspace/executeCommand", params)
  ---@async
  return function()
    local response = answer()
    return type(response) == "table" and response.success and response.body or nil
  end
end

---@param span { start: { line: integer, offset: integer }, end: { line: integer, offset: integer } }
---@return lsp.Range
function M.range(span)
  return {
    start = { line = span.start.line - 1, character = span.start.offset - 1 },
    ["end"] = { line = span["end"].line - 1, character = span["end"].offset - 1 },
  }
end

---@async
---@param requester mcp.Requester
function M.reload(requester)
  M.send(requester, "reloadProjects", vim.empty_dict(), { expectsResult = false })()
end

return M
