-- Whether buffers have changed while a language server was answering about them.
local errors = require("mcp_server.errors")
local paths = require("mcp_server.files.paths")

local api = vim.api
local M = {}

local ATTEMPTS = 3

---@alias mcp.Ticks table<integer, integer> each loaded buffer's changedtick

---@return mcp.Ticks
function M.of_all()
  local ticks = {}
  for _, buf in ipairs(api.nvim_list_bufs()) do
    ticks[buf] = api.nvim_buf_is_loaded(buf) and api.nvim_buf_get_changedtick(buf) or nil
  end
  return ticks
end

---@param buf integer
---@param tick? integer
---@return boolean
function M.has_changed(buf, tick)
  return not api.nvim_buf_is_loaded(buf) or api.nvim_buf_get_changedtick(buf) ~= tick
end

---@param buf integer
function M.raise_stale(buf)
  local name = api.nvim_buf_is_valid(buf) and paths.display_name(buf) or "A buffer"
  errors.refuse("STALE", name .. " changed while the language server was answering.", "Try again.")
end

---Runs a reading request again while the user's typing outdates its answer.
---@async
---@param read async fun(): any, integer? the answer, or else the buffer that changed
---@return any answer
function M.until_fresh(read)
  local answer, changed
  for _ = 1, ATTEMPTS do
    answer, changed = read()
    if not changed then
      return answer
    end
  end
  return M.raise_stale(changed --[[@as integer]])
end

return M
