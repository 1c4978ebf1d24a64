-- How to get an answer that is true for the present text, for each kind of server.
local compat = require("mcp_server.compat")

local M = {}

---The extensions of the files that C and C++ include.
M.HEADERS = { "h", "hh", "hpp", "hxx", "inc", "inl", "ipp", "def" }

---@class mcp.Strategy
---@field diagnostics fun(inquiry: mcp.Inquiry, buf: integer, thorough?: boolean): lsp.Diagnostic[]? nil: cannot
---tell. `thorough` also wants the hints that take longer
---@field ready? fun(inquiry: mcp.Inquiry, buf: integer): boolean waits until the server knows the whole project;
---false if only its progress can tell
---@field on_demand? boolean it checks any file when asked, so it can tell what a change broke elsewhere

---@param client vim.lsp.Client
---@param word string
---@return boolean whether the client's name or command has this word
function M.is(client, word)
  local command = client.config.cmd
  local program = type(command) == "table" and table.concat(vim.tbl_map(vim.fs.basename, command), " ") or ""
  local own_name = vim.tbl_get(client, "server_info", "name") or ""
  return ("%s %s %s"):format(client.name, own_name, program):lower():find(word, 1, true) ~= nil
end

---@param client vim.lsp.Client
---@return boolean
function M.is_typescript(client)
  local commands = vim.tbl_get(client.server_capabilities or {}, "executeCommandProvider", "commands")
  return vim.list_contains(commands or {}, "typescript.tsserverRequest")
end

---Most servers take in a moved or deleted file some time later, and until then answer as if it were there.
---@param client vim.lsp.Client
---@return boolean
function M.follows_files(client)
  return M.is_typescript(client) or M.is(client, "pyright")
end

---Completion servers attach to every buffer and never check one. Waiting for them would end in `pending`.
---@param client vim.lsp.Client
---@return boolean
function M.checks_code(client)
  return not (M.is(client, "copilot") or M.is(client, "emmet") or M.is(client, "tabby"))
end

---@param client vim.lsp.Client that has started
---@param buf integer
---@return mcp.Strategy
function M.strategy(client, buf)
  local name = M.is_typescript(client) and "typescript"
    or (M.is(client, "lua-language-server") or M.is(client, "lua_ls")) and "lua_ls"
    or M.is(client, "clangd") and "clangd"
    or (M.is(client, "pyright") or compat.supports(client, "textDocument/diagnostic", buf)) and "pull"
    or "push"
  return require("mcp_server.lsp.servers." .. name)
end

return M
