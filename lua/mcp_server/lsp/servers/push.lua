-- Servers that only push. A push counts when it names the text's version, or else after a long silence.
local async = require("mcp_server.call.async")
local compat = require("mcp_server.compat")

---@class mcp.PushRecord: mcp.ServerRecord
local M = {}

-- Some servers push twice for one version: syntax first, then the rest.
local VERSIONED_QUIET_MS = 250
local UNVERSIONED_QUIET_MS = 3000

---Sends the changes that Neovim holds back, and waits for the LspNotify event that records them.
---@async
---@param requester mcp.Requester
function M.flush(requester)
  compat.flush(requester.client)
  async.sleep(0)
end

---Makes a server check a file again, by sending it as if it had just been opened.
---@async
---@param requester mcp.Requester
---@param buf integer
---@param close_first? boolean
function M.open_again(requester, buf, close_first)
  local client, uri = requester.client, vim.uri_from_bufnr(buf)
  if close_first then
    compat.notify(client, "textDocument/didClose", { textDocument = { uri = uri } })
  end
  compat.notify(client, "textDocument/didOpen", { textDocument = compat.document_item(client, buf) })
  M.flush(requester)
end

---The last push, if it came after the buffer's text was last sent and does not name another version.
---@param state mcp.ServerState
---@param buf integer
---@return mcp.Push?
function M.since_last_change(state, buf)
  local path = vim.api.nvim_buf_get_name(buf)
  local push = state.pushes[path]
  local current = push and (not push.version or push.version == compat.document_version(buf))
  return current and push.at >= (state.sent[path] or 0) and push or nil
end

---@param state mcp.ServerState
---@param buf integer
---@return mcp.Push? push that names the version of the present text
function M.for_present_text(state, buf)
  local push = M.since_last_change(state, buf)
  return push and push.version and push or nil
end

---@async
function M.diagnostics(requester, buf)
  local state = requester.state
  local items
  M.flush(requester)
  requester:wait_until(function()
    local push, now = M.since_last_change(state, buf), async.now()
    local quiet_since = push and next(state.work) == nil and math.max(push.at, state.worked_at, state.changed_at) or now
    local trusted_at = quiet_since + (push and push.version and VERSIONED_QUIET_MS or UNVERSIONED_QUIET_MS)
    items = push and now >= trusted_at and push.items or nil
    return items or (state.versioned == false and trusted_at > requester.deadline)
  end)
  return items
end

return M
