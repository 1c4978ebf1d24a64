-- lua-language-server cannot be asked, says nothing when nothing changed, and starts each check by pushing
-- the old findings under the new version. So the end of a check is worked out from how it behaves.
local async = require("mcp_server.call.async")
local compat = require("mcp_server.compat")
local disk = require("mcp_server.files.disk")
local push = require("mcp_server.lsp.servers.push")
local settings = require("mcp_server.lsp.servers.settings")

---@class mcp.LuaRecord: mcp.ServerRecord
local M = {
  names = { "lua-language-server", "lua_ls" },
  taps = settings.taps,
  config_files = { ".luarc.json{,c}" },
  limit = "Lua.window.progressBar is off",
}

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
---@async
---@param requester mcp.Requester
---@param buf integer
local function catch_up(requester, buf)
  local params = { textDocument = { uri = vim.uri_from_bufnr(buf) }, position = { line = 0, character = 0 } }
  requester:ask("textDocument/definition", params)
  requester:ask("textDocument/definition", params)
end

---It keeps the last text of a file that was closed without saving.
---@param requester mcp.Requester
local function resend_discarded(requester)
  local client, state = requester.client, requester.state
  for path in pairs(state.discarded) do
    local lines = not state.sent[path] and vim.fn.filereadable(path) == 1 and disk.lines_of(path)
    if lines then
      local document =
        { uri = vim.uri_from_fname(path), languageId = "lua", version = 0, text = table.concat(lines, "\n") }
      compat.notify(client, "textDocument/didOpen", { textDocument = document })
      compat.notify(client, "textDocument/didClose", { textDocument = { uri = document.uri } })
    end
  end
  state.discarded = {}
end

---@async
function M.ready(requester, buf)
  resend_discarded(requester)
  settings.refresh(requester)
  requester:wait_until(function()
    return async.now() > requester.state.closed_written_at + WATCHER_MS
  end)
  catch_up(requester, buf)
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
---@param state mcp.ServerState
---@param buf integer
---@param sent number
---@return boolean
local function has_final_push(state, buf, sent)
  local last_push = push.since_last_change(state, buf)
  return last_push ~= nil
    and last_push.at - sent < PARTIAL_MS
    and not vim.deep_equal(beyond_syntax(last_push.items), beyond_syntax(last_push.previous))
end

---@async
---@param requester mcp.Requester
---@param buf integer
---@param sent number
---@param from_rest boolean no check of an earlier text can still be pushing
---@return boolean finished
local function await_check(requester, buf, sent, from_rest)
  local state, client = requester.state, requester.client
  local function is_final()
    return from_rest and has_final_push(state, buf, sent)
  end
  local first = next(state.settled) == nil
  local long_ago = async.now() - sent > LONG_AGO_MS and (not first or state.analysed)
  for _, ms in ipairs(long_ago and { 0 } or { 0, STARTED_MS, first and FIRST_PROGRESS_MS or PROGRESS_MS }) do
    if requester:wait_until(is_final, async.now() + ms) then
      return true
    end
    catch_up(requester, buf)
  end
  requester:wait_until(function()
    -- Only the slow pass over the whole workspace can be cancelled, and it matters only the first time.
    return not vim.iter(pairs(state.work)):any(function(_, work)
      return first or not work.cancellable
    end)
  end)
  local shows_progress = vim.tbl_get(client.settings or {}, "Lua", "window", "progressBar") ~= false
  return shows_progress or long_ago == true or is_final()
end

---@async
function M.diagnostics(requester, buf)
  local state, path = requester.state, vim.api.nvim_buf_get_name(buf)
  push.flush(requester)
  -- It checks a file again when that is opened, but not when another file changes.
  local changed_at = math.max(state.changed_at, state.closed_written_at + WATCHER_MS)
  if changed_at > (state.sent[path] or state.since) or (state.sent[path] and push.is_outdated(state, buf)) then
    M.ready(requester, buf)
    if not vim.api.nvim_buf_is_loaded(buf) then
      return nil
    end
    if state.configured_at > (state.sent[path] or state.since) then
      -- It remembers which globals are undefined until it sees another text.
      local document = compat.document_item(requester.client, buf)
      document.text = document.text .. "\n"
      compat.notify(requester.client, "textDocument/didOpen", { textDocument = document })
    end
    push.open_again(requester, buf)
  end
  local sent = state.sent[path] or state.since
  if state.settled[path] ~= sent then
    local from_rest = state.settled[path] ~= nil and state.settled[path] == state.sent_before[path]
    if not await_check(requester, buf, sent, from_rest) then
      return nil, "only its progress shows when a check has ended. Ask the user to set Lua.window.progressBar"
    end
    state.settled[path] = sent
  end
  return state.pushes[path] and state.pushes[path].items or {}
end

return M
