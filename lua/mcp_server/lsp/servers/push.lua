-- Servers that only push. A push counts when the protocol ties it to the present text.
local async = require("mcp_server.call.async")
local compat = require("mcp_server.compat")

---@class mcp.PushRecord: mcp.ServerRecord
local M = {}

-- Some servers push twice for one version: syntax first, then the rest.
local QUIET_MS = 250
-- How long a server whose pushes prove nothing is given to send one.
local UNPROVEN_MS = 1000
local UNPROVEN = "its diagnostics name no version of the text, so there may be more. Its command-line checker can tell"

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
---@param version? integer in place of the true one
function M.open_again(requester, buf, close_first, version)
  local client, state, path = requester.client, requester.state, vim.api.nvim_buf_get_name(buf)
  local document, opening = compat.document_item(client, buf), state.openings[path] or {}
  document.version = version or document.version
  if close_first then
    opening.reopening, state.reopened[path] = true, async.now()
    compat.notify(client, "textDocument/didClose", { textDocument = { uri = document.uri } })
  end
  compat.notify(client, "textDocument/didOpen", { textDocument = document })
  M.flush(requester)
end

---The last push, if it came after the buffer's text was last sent and does not name another version.
---@param state mcp.ServerState
---@param buf integer
---@return mcp.Push?
function M.since_last_change(state, buf)
  local path = vim.api.nvim_buf_is_valid(buf) and vim.api.nvim_buf_get_name(buf)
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

---A server checks a file when that changes or is opened, but need not when another file or its config does.
---@param state mcp.ServerState
---@param buf integer
---@return boolean whether it may have checked the file before such a change
function M.is_outdated(state, buf)
  local path = vim.api.nvim_buf_get_name(buf)
  local elsewhere = vim.iter(state.changes):find(function(change)
    return change.path ~= path
  end)
  return not state.sent[path] or (elsewhere ~= nil and elsewhere.at > state.sent[path])
end

---@async
---@param requester mcp.Requester
---@param buf integer
function M.open_again_if_outdated(requester, buf)
  M.flush(requester)
  if vim.api.nvim_buf_is_loaded(buf) and M.is_outdated(requester.state, buf) then
    M.open_again(requester, buf, true)
  end
end

---@param state mcp.ServerState
---@param buf integer
---@param last mcp.Push that came after the buffer's last change
---@return boolean whether it can only be about the present text
local function is_proven(state, buf, last)
  local path = vim.api.nvim_buf_get_name(buf)
  local follows_work = state.began_at >= (state.sent[path] or math.huge) and last.at >= state.began_at
  -- Some servers leave out a version of 0. That is a file's first text, so no earlier one can be meant.
  -- But many answer a didClose with an empty push.
  local may_answer_close = #last.items == 0 and (last.previous_at or 0) < (state.reopened[path] or 0)
  return last.version ~= nil or follows_work or (compat.document_version(buf) == 0 and not may_answer_close)
end

---@async
function M.diagnostics(requester, buf)
  local state, path, doubt = requester.state, vim.api.nvim_buf_get_name(buf), nil
  M.open_again_if_outdated(requester, buf)
  local items = requester:wait_during("checking", function()
    local last, now = M.since_last_change(state, buf), async.now()
    if next(state.work) or (last and now < math.max(last.at, state.worked_at) + QUIET_MS) then
      return nil
    elseif last and is_proven(state, buf, last) then
      return last.items
    elseif state.versioned == false and now > (state.sent[path] or 0) + UNPROVEN_MS then
      doubt = UNPROVEN
      return last and last.items or {}
    end
  end)
  return items, doubt
end

return M
