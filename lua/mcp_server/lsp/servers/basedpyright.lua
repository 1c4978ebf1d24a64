-- basedpyright is asked as pyright is. But it leaves a closed file out of references and renames until its next scan.
local async = require("mcp_server.call.async")
local compat = require("mcp_server.compat")
local pyright = require("mcp_server.lsp.servers.pyright")

---@class mcp.BasedpyrightRecord: mcp.ServerRecord
local M =
  vim.tbl_extend("keep", { names = { "basedpyright" }, edit_only = { "basedpyright.organizeimports" } }, pyright)

---@async
function M.ready(requester)
  local client, state, changes = requester.client, requester.state, {}
  if state.closed_at ~= state.own.rescanned_after then
    state.own.rescanned_after, state.appeared_at = state.closed_at, async.now()
    pyright.on_file_events(client, changes)
    compat.notify(client, "workspace/didChangeWatchedFiles", { changes = changes })
  end
  return pyright.ready(requester)
end

return M
