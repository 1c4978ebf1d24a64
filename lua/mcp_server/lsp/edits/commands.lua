-- The commands of code actions: which may run, and catching the edits that a server sends while one does.
local errors = require("mcp_server.errors")
local notifications = require("mcp_server.lsp.notifications")
local permissions = require("mcp_server.permissions")
local request_all = require("mcp_server.lsp.request_all")
local typescript = require("mcp_server.lsp.servers.typescript")
local workspace_edit = require("mcp_server.lsp.edits.workspace_edit")

local M = {}

-- A server may answer the command first and send its edit a moment later.
local LATE_EDIT_MS = 300
-- How long the edits of a command that outlives its call are refused.
local ABANDONED_MS = 60000
local MAY_HAVE_RUN = "The action's command was sent and may have taken effect, so check before you retry."

---Commands that do nothing but edit, so they need no permission to execute.
M.EDIT_ONLY = {
  "_typescript.applyRefactoring",
  "_typescript.organizeImports",
  "clangd.applyFix",
  "clangd.applyTweak",
  "gopls.apply_fix",
  "pyright.organizeimports",
  "basedpyright.organizeimports",
  "ruff.applyAutofix",
  "ruff.applyOrganizeImports",
  "eslint.applySingleFix",
  "eslint.applySameFixes",
  "eslint.applyAllFixes",
  "eslint.applySuggestion",
}

---TypeScript attaches a command to every fix. It is there to install packages, and mostly has none to install.
---@param command lsp.Command
---@return boolean
local function does_nothing(command)
  local extras = vim.tbl_get(command, "arguments", 1, "action", "commands")
  return command.command == "_typescript.applyFixAllCodeAction"
    or (command.command == "_typescript.applyCodeActionCommand" and (type(extras) ~= "table" or #extras == 0))
end

---The command that an action must run, if any. Raises if the agent may not run it.
---@param call mcp.Call
---@param client vim.lsp.Client
---@param action lsp.CodeAction
---@return lsp.Command?
function M.of(call, client, action)
  local command = action.command
  if type(command) ~= "table" or (vim.startswith(command.command, "_typescript.") and does_nothing(command)) then
    return nil
  elseif not vim.list_contains(M.EDIT_ONLY, command.command) then
    permissions.need(call, "execute", ("This action runs the command %s, so it"):format(command.command))
  end
  if not (client.commands[command.command] or vim.lsp.commands[command.command]) then
    return command
  elseif workspace_edit.is_empty(action.edit) then
    errors.raise("EDITOR_ERROR", "%s is a plugin's command, which may prompt. Ask the user to run it.", command.command)
  end
  call:notice(("The action's follow-up, %s, was not run: it is a plugin's, and may prompt."):format(command.command))
end

---To move code to a new file, TypeScript would first create that file on disk by itself, past the gate.
---@param inquiry mcp.Inquiry
---@param args table
---@return lsp.WorkspaceEdit?
local function edit_of_move(inquiry, args)
  local body, changes = typescript.send(inquiry, "getEditsForRefactor", args)(), {}
  for _, file in ipairs(body and body.edits or {}) do
    local uri = vim.uri_from_fname(file.fileName)
    changes[#changes + 1] = not vim.uv.fs_stat(file.fileName) and { kind = "create", uri = uri } or nil
    changes[#changes + 1] = {
      textDocument = { uri = uri },
      edits = vim.tbl_map(function(change)
        return { range = typescript.range(change), newText = change.newText }
      end, file.textChanges),
    }
  end
  return { documentChanges = changes }
end

---Runs a command. The edits that the server sends meanwhile are not applied, but returned.
---@param call mcp.Call
---@param client vim.lsp.Client
---@param command lsp.Command
---@return lsp.WorkspaceEdit[]
function M.run(call, client, command)
  local heard, edits, refusal = notifications.to(client), {}, nil
  call:wait_while(function()
    return heard.on_edit and ("%s is still running an earlier command"):format(client.name) or nil
  end)
  local answered, open = false, true
  local function on_edit(edit)
    local allowed, problem = pcall(workspace_edit.check, call, edit)
    refusal = refusal or (not allowed and problem) or nil
    edits[#edits + 1] = open and edit or nil
    return { applied = open and not refusal }
  end
  local function release()
    heard.on_edit = heard.on_edit ~= on_edit and heard.on_edit or nil
  end
  heard.on_edit = on_edit
  call:on_end(function()
    open = false
    if answered then
      release()
    elseif heard.on_edit == on_edit then
      vim.defer_fn(release, ABANDONED_MS)
    end
  end)
  local aftermath = not vim.list_contains(M.EDIT_ONLY, command.command) and MAY_HAVE_RUN or nil
  request_all.ask(call, { client }, function(inquiry)
    ---@type any
    local args = command.command == "_typescript.applyRefactoring" and assert(command.arguments)[1]
    if args and vim.startswith(args.refactor, "Move to") then
      on_edit(edit_of_move(inquiry, args))
      answered = true
      return nil
    end
    local params = { command = command.command, arguments = command.arguments }
    local _, problem = inquiry:send("workspace/executeCommand", params, function()
      answered = true
      return not open and release()
    end)()
    local limit = notifications.now() + LATE_EDIT_MS
    inquiry:wait_for(function()
      return #edits > 0 or problem or notifications.now() > limit
    end)
    return nil, not refusal and problem or nil
  end, aftermath)
  release()
  if refusal then
    error(refusal, 0)
  end
  return edits
end

return M
