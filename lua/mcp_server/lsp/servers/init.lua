-- One record for each language server, with all that is particular to it.
local compat = require("mcp_server.compat")
local pull = require("mcp_server.lsp.servers.pull")
local push = require("mcp_server.lsp.servers.push")

local M = {}

---@class mcp.ServerRecord
---@field names? string[] words, one of which is in the client's name or command
---@field command? string a command that only this server offers
---@field diagnostics? async fun(requester: mcp.Requester, buf: integer, thorough?: boolean): lsp.Diagnostic[]? nil if it
---cannot tell. `thorough` also wants the hints that take longer
---@field ready? async fun(requester: mcp.Requester, buf: integer): boolean waits until the server knows the whole
---project; false if only its progress can tell
---@field on_demand? boolean it checks any file when asked, so it can tell what a change broke elsewhere
---@field follows_files? boolean it takes in a moved or deleted file at once. Most answer as if it were there for a while
---@field never_checks? boolean
---@field extensions? string[] of the files that bear on one another
---@field rereads_files? boolean it notices by itself when a file is rewritten
---@field add_file_events? fun(client: vim.lsp.Client, changes: lsp.FileEvent[]) when files were created or deleted
---@field code_actions? async fun(requester: mcp.Requester, params: lsp.CodeActionParams): lsp.CodeAction[]?, lsp.ResponseError?
---@field edit_only? string[] commands that do nothing but edit, so they need no permission to execute
---@field skips_command? fun(command: lsp.Command): boolean whether running it would do nothing
---@field edit_of_command? async fun(requester: mcp.Requester, command: lsp.Command): lsp.WorkspaceEdit? in place of running it

---@type mcp.ServerRecord[]
M.RECORDS = {
  require("mcp_server.lsp.servers.typescript"),
  require("mcp_server.lsp.servers.lua_ls"),
  require("mcp_server.lsp.servers.clangd"),
  require("mcp_server.lsp.servers.pyright"),
  { names = { "gopls" }, edit_only = { "gopls.apply_fix" } },
  { names = { "ruff" }, edit_only = { "ruff.applyAutofix", "ruff.applyOrganizeImports" } },
  {
    names = { "eslint" },
    edit_only = { "eslint.applySingleFix", "eslint.applySameFixes", "eslint.applyAllFixes", "eslint.applySuggestion" },
  },
  -- Completion servers attach to every buffer and never check one. Waiting for them would end in `pending`.
  { names = { "copilot", "emmet", "tabby" }, never_checks = true },
}

---@param client vim.lsp.Client
---@return mcp.ServerRecord record empty for a server that has none
function M.record(client)
  local command = client.config.cmd
  local program = type(command) == "table" and table.concat(vim.tbl_map(vim.fs.basename, command), " ") or ""
  local words = ("%s %s %s"):format(client.name, vim.tbl_get(client, "server_info", "name") or "", program):lower()
  local offered = vim.tbl_get(client.server_capabilities or {}, "executeCommandProvider", "commands") or {}
  return vim.iter(M.RECORDS):find(function(record)
    return vim.list_contains(offered, record.command)
      or vim.iter(record.names or {}):any(function(name)
        return words:find(name, 1, true) ~= nil
      end)
  end) or {}
end

---@param client vim.lsp.Client
---@return boolean
function M.checks_code(client)
  return not M.record(client).never_checks
end

---@param command string
---@return boolean
function M.only_edits(command)
  return vim.iter(M.RECORDS):any(function(record)
    return vim.list_contains(record.edit_only or {}, command)
  end)
end

---How to get the server's diagnostics: by its own record, or else by what it says that it offers.
---@param client vim.lsp.Client that has started
---@param buf integer
---@return mcp.ServerRecord
function M.strategy(client, buf)
  local record = M.record(client)
  if record.diagnostics then
    return record
  end
  return compat.supports(client, "textDocument/diagnostic", buf) and pull or push
end

return M
