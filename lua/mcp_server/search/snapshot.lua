-- A buffer's text at one moment. A large one is fetched in pieces, between which the user can type.
local async = require("mcp_server.call.async")

local api = vim.api
local M = {}

local PIECE_LINES = 1000
local PACED_TRIES = 3

---@async
---@param buf integer
---@param give_way async fun()
---@return string[]? pieces nil if the buffer changed meanwhile
local function fetch(buf, give_way)
  local tick, pieces = api.nvim_buf_get_changedtick(buf), {}
  for first = 0, api.nvim_buf_line_count(buf) - 1, PIECE_LINES do
    local lines = api.nvim_buf_get_lines(buf, first, first + PIECE_LINES, false)
    for index = 1, #lines do
      -- Within a line, a newline stands for NUL.
      lines[index] = lines[index]:find("\n", 1, true) and lines[index]:gsub("\n", " ") or lines[index]
    end
    pieces[#pieces + 1] = table.concat(lines, "\n")
    give_way()
    if not api.nvim_buf_is_loaded(buf) or api.nvim_buf_get_changedtick(buf) ~= tick then
      return nil
    end
  end
  return pieces
end

---@async
---@param buf integer
---@return string[]? pieces of whole lines, each without its last newline; nil if the buffer was closed meanwhile
---@return integer lines
function M.take(buf)
  local tries = 0
  while api.nvim_buf_is_loaded(buf) do
    tries = tries + 1
    local pieces = fetch(buf, tries <= PACED_TRIES and async.give_way or function() end)
    if pieces then
      return pieces, api.nvim_buf_line_count(buf)
    end
  end
  return nil, 0
end

return M
