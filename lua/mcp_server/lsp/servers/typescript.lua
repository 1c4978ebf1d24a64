-- TypeScript's pushes can be empty or stale at first, but it passes requests straight to the compiler.
local notifications = require("mcp_server.lsp.notifications")

---@class mcp.TypescriptStrategy: mcp.Strategy
local M = { on_demand = true }

local SEVERITIES = { error = 1, warning = 2, message = 3, suggestion = 4 }
-- A module, a name or a referenced file that cannot be found.
local NOT_FOUND = { [2304] = true, [2307] = true, [2792] = true, [6053] = true }
-- Its watcher reports a new file after a second, or later when it is busy.
local WATCHER_DELAY_MS = 1300
local WATCHER_MS = 3000

---@param inquiry mcp.Inquiry
---@param command string
---@param args table
---@param config? table
---@return fun(): any body
function M.send(inquiry, command, args, config)
  local params = { command = "typescript.tsserverRequest", arguments = { command, args, config } }
  local answer = inquiry:send("workspace/executeCommand", params)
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

---@param inquiry mcp.Inquiry
---@param buf integer
---@param thorough? boolean
---@return lsp.Diagnostic[]?
local function check(inquiry, buf, thorough)
  local args, answers = { file = vim.api.nvim_buf_get_name(buf) }, {}
  for _, kind in ipairs({ "syntactic", "semantic", thorough and "suggestion" or nil }) do
    answers[#answers + 1] = M.send(inquiry, kind .. "DiagnosticsSync", args)
  end
  local ignored = vim.tbl_get(inquiry.client.settings or {}, "diagnostics", "ignoredCodes") or {}
  local items = {}
  for _, answer in ipairs(answers) do
    local found = answer()
    if not found then
      return nil
    end
    for _, one in ipairs(found) do
      items[#items + 1] = not vim.list_contains(ignored, one.code)
          and {
            range = M.range(one),
            message = one.text,
            severity = SEVERITIES[one.category],
            code = one.code,
            source = one.source or "typescript",
          }
        or nil
    end
  end
  return items
end

function M.diagnostics(inquiry, buf, thorough)
  local heard, asked = inquiry.heard, notifications.now()
  local appeared_at = heard.appeared_at
  local items = check(inquiry, buf, thorough)
  local misses = vim.iter(items or {}):any(function(item)
    return NOT_FOUND[item.code]
  end)
  if not (misses and appeared_at and asked - appeared_at < WATCHER_MS) then
    return items
  end
  -- Its watcher may not have seen the new file yet. Reloading is slow, so it is kept for this case.
  if heard.appeared_at == appeared_at then
    heard.appeared_at = nil
    M.send(inquiry, "reloadProjects", vim.empty_dict(), { expectsResult = false })()
  end
  return check(inquiry, buf, thorough)
end

-- While a project loads, a second process that knows only the open files answers references and renames.
function M.ready(inquiry, buf)
  inquiry:wait_for(function()
    return notifications.now() > (inquiry.heard.appeared_at or -math.huge) + WATCHER_DELAY_MS
  end)
  local args = { file = vim.api.nvim_buf_get_name(buf), needFileNameList = false }
  local project = M.send(inquiry, "projectInfo", args)()
  if project and not project.configFileName:find("%.json$") and not inquiry.heard.analysed then
    -- Without a config file, loading counts as over only once a file was checked.
    M.send(inquiry, "geterr", { files = { vim.api.nvim_buf_get_name(buf) }, delay = 0 }, { isAsync = true })()
  end
  return true
end

return M
