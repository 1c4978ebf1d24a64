-- TypeScript's pushes can be empty or stale at first, but it passes requests straight to the compiler.
local async = require("mcp_server.call.async")

---@class mcp.TypescriptRecord: mcp.ServerRecord
local M = {
  command = "typescript.tsserverRequest",
  on_demand = true,
  follows_files = true,
  rereads_files = true,
  extensions = { "ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs" },
  edit_only = { "_typescript.applyRefactoring", "_typescript.organizeImports" },
}

local SEVERITIES = { error = 1, warning = 2, message = 3, suggestion = 4 }
-- A module, a name or a referenced file that cannot be found.
local NOT_FOUND = { [2304] = true, [2307] = true, [2792] = true, [6053] = true }
-- Its watcher reports a new file after a second, or later when it is busy.
local WATCHER_DELAY_MS = 1300
local WATCHER_MS = 3000
local CODE_ACTION = "textDocument/codeAction"
local CHECK_DUE_MS = 480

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
---@param buf integer
---@param thorough? boolean
---@return lsp.Diagnostic[]?
local function check(requester, buf, thorough)
  local args, answers = { file = vim.api.nvim_buf_get_name(buf) }, {}
  for _, kind in ipairs({ "syntactic", "semantic", thorough and "suggestion" or nil }) do
    answers[#answers + 1] = M.send(requester, kind .. "DiagnosticsSync", args)
  end
  local ignored = vim.tbl_get(requester.client.settings or {}, "diagnostics", "ignoredCodes") or {}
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

---@async
function M.diagnostics(requester, buf, thorough)
  local state, asked = requester.state, async.now()
  local appeared_at = state.appeared_at
  local items = check(requester, buf, thorough)
  local misses = vim.iter(items or {}):any(function(item)
    return NOT_FOUND[item.code]
  end)
  if not (misses and appeared_at and asked - appeared_at < WATCHER_MS) then
    return items
  end
  -- Its watcher may not have seen the new file yet. Reloading is slow, so it is kept for this case.
  if state.appeared_at == appeared_at then
    state.appeared_at = nil
    M.send(requester, "reloadProjects", vim.empty_dict(), { expectsResult = false })()
  end
  return check(requester, buf, thorough)
end

-- While a project loads, a second process that knows only the open files answers references and renames.
---@async
function M.ready(requester, buf)
  requester:wait_until(function()
    return async.now() > (requester.state.appeared_at or -math.huge) + WATCHER_DELAY_MS
  end)
  local args = { file = vim.api.nvim_buf_get_name(buf), needFileNameList = false }
  local project = M.send(requester, "projectInfo", args)()
  if project and not project.configFileName:find("%.json$") and not requester.state.analysed then
    -- Without a config file, loading counts as over only once a file was checked.
    M.send(requester, "geterr", { files = { vim.api.nvim_buf_get_name(buf) }, delay = 0 }, { isAsync = true })()
  end
  return true
end

---@async
function M.code_actions(requester, params)
  -- It gives actions on the whole file only when asked for them, and can resolve only its latest answer.
  local context = { diagnostics = {}, only = { "source" } }
  local whole_file = requester:ask(CODE_ACTION, vim.tbl_extend("force", params, { context = context }))
  local actions, problem
  for _ = 1, 4 do
    -- A slow answer means that it waited for a check of its own, and then used diagnostics that may be old.
    local started = async.now()
    actions, problem = requester:ask(CODE_ACTION, params)
    if async.now() - started < CHECK_DUE_MS then
      break
    end
  end
  local titles = {}
  return vim.tbl_filter(function(action)
    local repeated = titles[action.title] and vim.startswith(action.kind or "", "source")
    titles[action.title] = true
    return not repeated
  end, vim.list_extend(actions or {}, whole_file or {})),
    problem
end

-- TypeScript attaches a command to every fix. It is there to install packages, and mostly has none to install.
function M.skips_command(command)
  local extras = vim.tbl_get(command, "arguments", 1, "action", "commands")
  return command.command == "_typescript.applyFixAllCodeAction"
    or (command.command == "_typescript.applyCodeActionCommand" and (type(extras) ~= "table" or #extras == 0))
end

-- To move code to a new file, TypeScript would first create that file on disk by itself, past the gate.
---@async
function M.edit_of_command(requester, command)
  ---@type any
  local args = command.command == "_typescript.applyRefactoring" and assert(command.arguments)[1]
  if not (args and vim.startswith(args.refactor, "Move to")) then
    return nil
  end
  local body, changes = M.send(requester, "getEditsForRefactor", args)(), {}
  for _, file in ipairs(body and body.edits or {}) do
    local uri = vim.uri_from_fname(file.fileName)
    changes[#changes + 1] = not vim.uv.fs_stat(file.fileName) and { kind = "create", uri = uri } or nil
    changes[#changes + 1] = {
      textDocument = { uri = uri },
      edits = vim.tbl_map(function(change)
        return { range = M.range(change), newText = change.newText }
      end, file.textChanges),
    }
  end
  return { documentChanges = changes }
end

return M
