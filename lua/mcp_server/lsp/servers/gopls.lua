-- gopls pushes twice for each change, a second apart, and names no version for a file's first text. It does answer
-- textDocument/diagnostic for Go files, without saying so, once it has loaded the workspace.
local pull = require("mcp_server.lsp.servers.pull")
local push = require("mcp_server.lsp.servers.push")

---@class mcp.GoplsRecord: mcp.ServerRecord
local M = {
  names = { "gopls" },
  on_demand = true,
  follows_files = true,
  extensions = { "go" },
  config_files = { "go.{mod,sum,work}" },
  edit_only = { "gopls.apply_fix" },
}

---@async
function M.diagnostics(requester, buf)
  if vim.endswith(vim.api.nvim_buf_get_name(buf), ".go") then
    return pull.ask(requester, buf)
  end
  return push.diagnostics(requester, buf)
end

function M.on_file_events(_, changes, state)
  state.own.new_files = state.own.new_files or {}
  for _, change in ipairs(changes) do
    if change.type == vim.lsp.protocol.FileChangeType.Created and vim.endswith(change.uri, ".go") then
      state.own.new_files[vim.fs.dirname(change.uri)] = change.uri
    end
  end
end

-- It holds requests back until it has loaded the workspace, but loads a new package only when asked about it.
---@async
function M.ready(requester)
  local new_files = requester.state.own.new_files or {}
  for folder, uri in vim.spairs(new_files) do
    requester:ask("textDocument/diagnostic", { textDocument = { uri = uri } })
    new_files[folder] = nil
  end
  return true
end

return M
