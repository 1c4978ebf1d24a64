-- lua-language-server cannot be asked, says nothing when nothing changed, and starts each check by pushing
-- the old findings under the new version. So the end of a check is worked out from how it behaves.
local notifications = require("mcp_server.lsp.notifications")
local pushed = require("mcp_server.lsp.servers.push")

---@class mcp.LuaStrategy: mcp.Strategy
local M = {}

-- It starts a check 100 ms after a change. Half a second into one it shows progress, on a 100 ms tick, and
-- only from then on may it push partial results. The first check of a workspace shows progress after a second.
local STARTED_MS = 130
local PARTIAL_MS = 500
local PROGRESS_MS = 650
local FIRST_PROGRESS_MS = 1500
local LONG_AGO_MS = 5000
-- It ignores what it is told of files on disk, and looks at its own watcher once a second.
local WATCHER_MS = 1300

---Returns once the workspace is loaded and the server has read all that was sent, and has run its timers.
---@param inquiry mcp.Inquiry
---@param buf integer
local function catch_up(inquiry, buf)
  local params = { textDocument = { uri = vim.uri_from_bufnr(buf) }, position = { line = 0, character = 0 } }
  inquiry:ask("textDocument/definition", params)
  inquiry:ask("textDocument/definition", params)
end

function M.ready(inquiry, buf)
  inquiry:wait_for(function()
    return notifications.now() > inquiry.heard.closed_written_at + WATCHER_MS
  end)
  catch_up(inquiry, buf)
  return true
end

---@param items? lsp.Diagnostic[]
---@return lsp.Diagnostic[]
local function beyond_syntax(items)
  return vim.tbl_filter(function(item)
    return item.data ~= "syntax"
  end, items or {})
end

---A push that is too early to be partial, and differs in more than syntax, can only be a check's last.
---@param heard mcp.Heard
---@param buf integer
---@param sent number
---@return boolean
local function has_final_push(heard, buf, sent)
  local push = pushed.since_last_change(heard, buf)
  return push ~= nil
    and push.at - sent < PARTIAL_MS
    and not vim.deep_equal(beyond_syntax(push.items), beyond_syntax(push.previous))
end

---@param inquiry mcp.Inquiry
---@param buf integer
---@param sent number
---@param from_rest boolean no check of an earlier text can still be pushing
---@return boolean finished
local function await_check(inquiry, buf, sent, from_rest)
  local heard, client = inquiry.heard, inquiry.client
  local function is_final()
    return from_rest and has_final_push(heard, buf, sent)
  end
  local first = next(heard.settled) == nil
  local long_ago = notifications.now() - sent > LONG_AGO_MS and (not first or heard.analysed)
  for _, ms in ipairs(long_ago and { 0 } or { 0, STARTED_MS, first and FIRST_PROGRESS_MS or PROGRESS_MS }) do
    local limit = notifications.now() + ms
    inquiry:wait_for(function()
      return is_final() or notifications.now() >= limit
    end)
    if is_final() then
      return true
    end
    catch_up(inquiry, buf)
  end
  inquiry:wait_for(function()
    -- Only the slow pass over the whole workspace can be cancelled, and it matters only the first time.
    return not vim.iter(pairs(heard.work)):any(function(_, work)
      return first or not work.cancellable
    end)
  end)
  local shows_progress = vim.tbl_get(client.settings or {}, "Lua", "window", "progressBar") ~= false
  return shows_progress or long_ago == true or is_final()
end

function M.diagnostics(inquiry, buf)
  local heard, path = inquiry.heard, vim.api.nvim_buf_get_name(buf)
  pushed.flush(inquiry)
  -- It checks a file again when that is opened, but not when another file changes.
  if math.max(heard.changed_at, heard.closed_written_at + WATCHER_MS) > (heard.sent[path] or heard.since) then
    M.ready(inquiry, buf)
    if not vim.api.nvim_buf_is_loaded(buf) then
      return nil
    end
    pushed.open_again(inquiry, buf)
  end
  local sent = heard.sent[path] or heard.since
  if heard.settled[path] ~= sent then
    local from_rest = heard.settled[path] ~= nil and heard.settled[path] == heard.sent_before[path]
    if not await_check(inquiry, buf, sent, from_rest) then
      return nil
    end
    heard.settled[path] = sent
  end
  return heard.pushes[path] and heard.pushes[path].items or {}
end

return M
