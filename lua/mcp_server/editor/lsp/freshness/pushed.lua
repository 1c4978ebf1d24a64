-- Servers that only push. A push counts when it names the text's version, or else after a long silence.
local compat = require("mcp_server.compat")
local freshness = require("mcp_server.editor.lsp.freshness")
local listening = require("mcp_server.editor.lsp.listening")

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
  local heard, is_clangd = inquiry.heard, freshness.is(inquiry.client, "clangd")
  local items
  M.flush(inquiry)
  inquiry:wait_for(function()
    local push, now = M.since_last_change(heard, buf), listening.now()
    if push and push.version and is_clangd then
      -- It pushes once for each version, and its indexing has no bearing on that.
      items = push.items
      return true
    end
    local quiet_since = push and next(heard.work) == nil and math.max(push.at, heard.worked_at, heard.changed_at) or now
    local trusted_at = quiet_since + (push and push.version and VERSIONED_QUIET_MS or UNVERSIONED_QUIET_MS)
    items = push and now >= trusted_at and push.items or nil
    return items or (heard.versioned == false and trusted_at > inquiry.deadline)
  end)
  return items
end

return M
