-- Servers that only push. A push counts when it names the text's version, or else after a long silence.
local compat = require("mcp_server.compat")
local notifications = require("mcp_server.lsp.notifications")

---@class mcp.PushedStrategy: mcp.Strategy
local M = {}

-- Some servers push twice for one version: syntax first, then the rest.
local VERSIONED_QUIET_MS = 250
local UNVERSIONED_QUIET_MS = 3000

---Sends what Neovim holds back, and lets the event that reports it pass.
---@param inquiry mcp.Inquiry
function M.flush(inquiry)
  compat.flush(inquiry.client)
  inquiry:pause(0)
end

---Makes a server check a file again, by sending it as if it had just been opened.
---@param inquiry mcp.Inquiry
---@param buf integer
---@param close_first? boolean
function M.open_again(inquiry, buf, close_first)
  local client, uri = inquiry.client, vim.uri_from_bufnr(buf)
  local version, language = vim.lsp.util.buf_versions[buf], client.get_language_id(buf, vim.bo[buf].filetype)
  if close_first then
    compat.notify(client, "textDocument/didClose", { textDocument = { uri = uri } })
  end
  local document = { uri = uri, version = version, languageId = language, text = compat.full_text(buf) }
  compat.notify(client, "textDocument/didOpen", { textDocument = document })
  M.flush(inquiry)
end

---The last push, if it came after the buffer's text was last sent and does not name another version.
---@param heard mcp.Heard
---@param buf integer
---@return mcp.Push?
function M.since_last_change(heard, buf)
  local path = vim.api.nvim_buf_get_name(buf)
  local push = heard.pushes[path]
  local current = push and (not push.version or push.version == vim.lsp.util.buf_versions[buf])
  return current and push.at >= (heard.sent[path] or 0) and push or nil
end

---@param heard mcp.Heard
---@param buf integer
---@return mcp.Push? push that names the version of the present text
function M.for_present_text(heard, buf)
  local push = M.since_last_change(heard, buf)
  return push and push.version and push or nil
end

function M.diagnostics(inquiry, buf)
  local heard = inquiry.heard
  local items
  M.flush(inquiry)
  inquiry:wait_for(function()
    local push, now = M.since_last_change(heard, buf), notifications.now()
    local quiet_since = push and next(heard.work) == nil and math.max(push.at, heard.worked_at, heard.changed_at) or now
    local trusted_at = quiet_since + (push and push.version and VERSIONED_QUIET_MS or UNVERSIONED_QUIET_MS)
    items = push and now >= trusted_at and push.items or nil
    return items or (heard.versioned == false and trusted_at > inquiry.deadline)
  end)
  return items
end

return M
