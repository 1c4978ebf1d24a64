-- The lines that a symbol takes up, for reading and replacing it by name.
local compat = require("mcp_server.compat")
local documents = require("mcp_server.review.documents")
local errors = require("mcp_server.errors")
local positions = require("mcp_server.lsp.positions")
local stale_guard = require("mcp_server.review.stale_guard")
local symbols = require("mcp_server.lsp.symbols")
local ticks = require("mcp_server.buffer.ticks")
local value = require("mcp_server.lsp.symbols.value")

local api = vim.api
local M = {}

---@class mcp.SymbolRange
---@field first integer
---@field last integer
---@field tick integer of the text that it was found in
---@field shared_with? string another symbol, or other code, on the first or last line

---The text of a symbol's lines that lies outside its range.
---@param buf integer
---@param symbol mcp.Symbol
---@return string before
---@return string after
local function around(buf, symbol)
  local range, encoding = symbol.range, symbol.encoding
  local first, last = positions.line_text(buf, symbol.line), positions.line_text(buf, symbol.end_line)
  local stop = range["end"].line < symbol.end_line and compat.to_bytes(last, encoding, range["end"].character) or #last
  return first:sub(1, compat.to_bytes(first, encoding, range.start.character)), last:sub(stop + 1)
end

---@param text string what follows a symbol on its line
---@return boolean
local function has_code(text)
  text = text:gsub("^[%s;,]+", "")
  return text ~= "" and not (text:find("^//") or text:find("^/%*") or text:find("^#") or text:find("^%-%-"))
end

---@param a lsp.Position
---@param b lsp.Position
---@return boolean
local function in_order(a, b)
  return a.line < b.line or (a.line == b.line and a.character <= b.character)
end

---@param other mcp.Symbol
---@param symbol mcp.Symbol
---@return boolean
local function is_part_of(other, symbol)
  local inner, outer = other.range, symbol.range
  -- pyright lists `self.n` under the class, though it stands in a method.
  if in_order(outer.start, inner.start) and in_order(inner["end"], outer["end"]) then
    return true
  end
  return other == symbol or other.container == symbol.name or (other.parent ~= nil and is_part_of(other.parent, symbol))
end

---pyright lists only one of a property's getter and setter, and one of a function's overloads.
---@param buf integer
---@param symbol mcp.Symbol
local function check_defined_once(buf, symbol)
  local indent = positions.line_text(buf, symbol.line):match("^%s*")
  local first, definitions = symbol.parent and symbol.parent.line or 1, {}
  for index, line in
    ipairs(api.nvim_buf_get_lines(buf, first - 1, symbol.parent and symbol.parent.end_line or -1, false))
  do
    if line:gsub("async ", "", 1):match("^" .. indent .. "def%s+([%w_\128-\255]+)") == symbol.name then
      definitions[#definitions + 1] = first + index - 1
    end
  end
  if #definitions > 1 then
    local cause = ("%s is defined at lines %s."):format(symbol.name, table.concat(definitions, ", "))
    errors.refuse("AMBIGUOUS", cause, "Give lines, or use edit_text.")
  end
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
  local tick, last = api.nvim_buf_get_changedtick(buf), math.min(symbol.end_line, api.nvim_buf_line_count(buf))
  if vim.bo[buf].filetype == "python" then
    check_defined_once(buf, symbol)
  end
  local before, after = around(buf, symbol)
  local line = positions.line_text(buf, symbol.line)
  if symbol.line == last and has_code(after) and line:sub(#before + 1, #line - #after) == symbol.name then
    local value_line, bytes = value.end_of(buf, symbol)
    if not value_line or not bytes then
      local cause = ("The language server does not say where %s ends, and no syntax tree does."):format(args.symbol)
      errors.refuse("AMBIGUOUS", cause, "Give lines, or use edit_text.")
    end
    last = assert(value_line)
    after = positions.line_text(buf, last):sub(bytes + 1)
  end
  local neighbour = vim.iter(all):find(function(other)
    local touches = other.line == symbol.line
      or other.line == last
      or other.end_line == symbol.line
      or other.end_line == last
    -- In Python, a class ends on the last line of its last method.
    local encloses = other.line < symbol.line and other.end_line >= last
    return touches and not encloses and not is_part_of(other, symbol)
  end)
  local other_code = (before:find("[;{(:]") or has_code(after)) and "other code" or nil
  return { first = symbol.line, last = last, tick = tick, shared_with = neighbour and neighbour.name or other_code }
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
