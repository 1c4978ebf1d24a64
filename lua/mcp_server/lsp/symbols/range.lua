-- The lines that a symbol takes up, for reading and replacing it by name.
local documents = require("mcp_server.review.documents")
local errors = require("mcp_server.errors")
local stale_guard = require("mcp_server.review.stale_guard")
local symbols = require("mcp_server.lsp.symbols")
local ticks = require("mcp_server.buffer.ticks")

local api = vim.api
local M = {}

local MAX_VALUE_LINES = 5000

---@class mcp.SymbolRange
---@field first integer
---@field last integer
---@field tick integer of the text that it was found in
---@field shared_with? string another symbol that starts or ends on the first or last line

---Some servers give a variable only the line of its name. Its value goes on until the brackets close.
---@param buf integer
---@param symbol mcp.Symbol
---@return integer line
local function end_of_value(buf, symbol)
  local depth, quoted = 0, false
  for index, line in ipairs(api.nvim_buf_get_lines(buf, symbol.line - 1, symbol.line + MAX_VALUE_LINES, false)) do
    local fences = select(2, line:gsub('"""', "")) + select(2, line:gsub("'''", ""))
    quoted = quoted ~= (fences % 2 == 1)
    local code = quoted and "" or line:gsub("\\.", ""):gsub('%b""', ""):gsub("%b''", ""):gsub("%s#.*", "")
    depth = depth + select(2, code:gsub("[%[({]", "")) - select(2, code:gsub("[%])}]", ""))
    if depth <= 0 and not quoted and not line:find("\\$") then
      return symbol.line + index - 1
    end
  end
  return symbol.end_line
end

---@param other mcp.Symbol
---@param symbol mcp.Symbol
---@return boolean
local function is_part_of(other, symbol)
  return other == symbol or other.container == symbol.name or (other.parent ~= nil and is_part_of(other.parent, symbol))
end

---@async
---@param call mcp.Call
---@param buf integer
---@param args { symbol: string, start_line?: integer, end_line?: integer }
---@return mcp.SymbolRange
function M.find(call, buf, args)
  if args.start_line or args.end_line then
    errors.raise("INVALID_ARGUMENT", "Give either symbol or start_line and end_line, not both.")
  end
  local symbol, all = symbols.only(call, buf, args.symbol)
  local is_value = symbol.line == symbol.end_line and (symbol.kind == "variable" or symbol.kind == "constant")
  local last = math.min(is_value and end_of_value(buf, symbol) or symbol.end_line, api.nvim_buf_line_count(buf))
  local neighbour = vim.iter(all):find(function(other)
    local touches = other.line == symbol.line
      or other.line == last
      or other.end_line == symbol.line
      or other.end_line == last
    -- In Python, a class ends on the last line of its last method.
    local encloses = other.line < symbol.line and other.end_line >= last
    return touches and not encloses and not is_part_of(other, symbol)
  end)
  local tick = api.nvim_buf_get_changedtick(buf)
  return { first = symbol.line, last = last, tick = tick, shared_with = neighbour and neighbour.name }
end

---Raises if the edit would remove what the agent has not seen. A symbol that has only moved is safe to edit.
---@param call mcp.Call
---@param buf integer
---@param range mcp.SymbolRange
---@param args { symbol: string, action: string, expected_text?: string }
function M.check_editable(call, buf, range, args)
  if ticks.has_changed(buf, range.tick) then
    ticks.raise_stale(buf)
  elseif args.action == "insert" or args.expected_text then
    return
  elseif range.shared_with then
    local problem = "%s shares a line with %s, and whole lines would go. Nothing was changed. Use edit_text."
    errors.raise("AMBIGUOUS", problem, args.symbol, range.shared_with)
  end
  local seen = vim.iter(stale_guard.view(documents.get(buf), call)):any(function(run)
    return run.first < range.first and range.last <= run.last
  end)
  if not seen then
    local problem = "%s has changed since you last saw it. Nothing was changed. Read it again with get_buffer. %s"
    errors.raise("STALE", problem, args.symbol, stale_guard.present_lines(buf, range.first, range.last))
  end
end

return M
