-- yaml-language-server names no version. It checks a file 200 ms after its last change, and then always pushes.
local async = require("mcp_server.call.async")
local push = require("mcp_server.lsp.servers.push")

---@class mcp.YamlRecord: mcp.ServerRecord
local M = {
  names = { "yamlls", "yaml-language-server" },
  follows_files = true,
  extensions = { "yaml", "yml" },
  -- Any of these can be a schema.
  config_files = { "*.json" },
}

-- Somewhat less than its delay, as a change is recorded a moment after it is sent.
local DELAY_MS = 150
local SILENCE_MS = 1000

---It keeps a parsed file by its version even when that is closed, and Neovim opens a reloaded file under the same
---version. So we open each file once more, under a version that nobody has used.
---@type table<mcp.Opening, true>
local renumbered = setmetatable({}, { __mode = "k" })
-- To it, -1 is the version of an empty file.
local unused_version = -1

---@async
---@param requester mcp.Requester
---@param buf integer
local function open_again(requester, buf)
  local path = vim.api.nvim_buf_get_name(buf)
  unused_version = unused_version - 1
  push.open_again(requester, buf, true, unused_version)
  renumbered[requester.state.openings[path] or {}] = true
end

---@async
---@param requester mcp.Requester
---@param path string
---@param deadline? number
---@return boolean? pushed
local function await_push(requester, path, deadline)
  local state, sent = requester.state, requester.state.sent[path]
  -- A push that comes before this answer can be for an earlier text.
  requester:ping()
  local earliest = math.max((sent or math.huge) + DELAY_MS, async.now())
  return requester:wait_until(function()
    return state.pushes[path] and state.pushes[path].at > earliest
  end, deadline)
end

---@async
function M.diagnostics(requester, buf)
  local state, path = requester.state, vim.api.nvim_buf_get_name(buf)
  push.flush(requester)
  local sent = state.sent[path]
  local usable = renumbered[state.openings[path] or {}] and not push.is_outdated(state, buf)
  if usable and state.settled[path] == sent then
    return state.pushes[path].items
  end
  -- The push for a change that is not recent has come already, and cannot be told from the one before it.
  if not (usable and async.now() < sent + DELAY_MS / 3 and await_push(requester, path, sent + SILENCE_MS)) then
    open_again(requester, buf)
    sent = state.sent[path]
    await_push(requester, path)
  end
  state.settled[path] = sent
  return state.pushes[path].items
end

return M
