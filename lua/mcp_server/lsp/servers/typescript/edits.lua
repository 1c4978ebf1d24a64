-- The part of TypeScript's record that concerns code actions and their commands.
local async = require("mcp_server.call.async")
local tsserver = require("mcp_server.lsp.servers.typescript.tsserver")

---@class mcp.TypescriptEdits: mcp.ServerRecord
local M = { edit_only = { "_typescript.applyRefactoring", "_typescript.organizeImports" } }

local CODE_ACTION = "textDocument/codeAction"
local CHECK_DUE_MS = 480

M.taps = {
  -- After a refactoring, it asks the editor to prompt for a name.
  ["_typescript.rename"] = function(_, _, muted)
    return muted and vim.NIL or nil
  end,
}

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
  local body, changes = tsserver.send(requester, "getEditsForRefactor", args)(), {}
  for _, file in ipairs(body and body.edits or {}) do
    local uri = vim.uri_from_fname(file.fileName)
    changes[#changes + 1] = not vim.uv.fs_stat(file.fileName) and { kind = "create", uri = uri } or nil
    changes[#changes + 1] = {
      textDocument = { uri = uri },
      edits = vim.tbl_map(function(change)
        return { range = tsserver.range(change), newText = change.newText }
      end, file.textChanges),
    }
  end
  return { documentChanges = changes }
end

return M
