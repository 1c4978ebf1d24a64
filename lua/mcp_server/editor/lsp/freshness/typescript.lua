-- TypeScript's pushes can be empty or stale at first, but it passes requests straight to the compiler.
---@class mcp.TypescriptStrategy: mcp.Strategy
local M = { on_demand = true, follows_files = true }

local SEVERITIES = { error = 1, warning = 2, message = 3, suggestion = 4 }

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

function M.diagnostics(inquiry, buf, hints)
  local args, answers = { file = vim.uri_from_bufnr(buf) }, {}
  for _, kind in ipairs({ "syntactic", "semantic", hints and "suggestion" or nil }) do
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

-- While a project loads, a second process that knows only the open files answers references and renames.
function M.ready(inquiry, buf)
  local args = { file = vim.uri_from_bufnr(buf), needFileNameList = false }
  local project = M.send(inquiry, "projectInfo", args)()
  if project and not project.configFileName:find("%.json$") and not inquiry.heard.analysed then
    -- Without a config file, loading counts as over only once a file was checked.
    M.send(inquiry, "geterr", { files = { vim.api.nvim_buf_get_name(buf) }, delay = 0 }, { isAsync = true })()
  end
  return true
end

return M
