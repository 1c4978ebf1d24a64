-- The words that differ between a hunk's old and new lines.
local text = require("mcp_server.text")

local M = {}

local MAX_BYTES = 10000
-- Where less than this share of the words stays, marking the rest helps nobody.
local MIN_KEPT = 0.3

---Bytes `from` up to `to` of a line. All are 0-based, and `to` is exclusive.
---@class mcp.Span
---@field row integer
---@field from integer
---@field to integer

---@param lines string[]
---@return string[]? words without white space; nil if there is too much text
---@return mcp.Span[] spans
local function words_of(lines)
  local words, spans, bytes = {}, {}, 0
  for index, line in ipairs(lines) do
    bytes = bytes + #line + 1
    if bytes > MAX_BYTES then
      return nil, {}
    end
    local from = 0
    for _, word in ipairs(text.words(line)) do
      if word:find("%S") then
        words[#words + 1], spans[#words + 1] = word, { row = index - 1, from = from, to = from + #word }
      end
      from = from + #word
    end
  end
  return words, spans
end

---Adds words `first` up to `last`, joined into one span on each line.
---@param marked mcp.Span[]
---@param spans mcp.Span[]
---@param first integer
---@param last integer
local function mark(marked, spans, first, last)
  for index = first + 1, last do
    if index > first + 1 and marked[#marked].row == spans[index].row then
      marked[#marked].to = spans[index].to
    else
      marked[#marked + 1] = spans[index]
    end
  end
end

---@param old string[]
---@param new string[]
---@return mcp.Span[] removed
---@return mcp.Span[] added
function M.between(old, new)
  local old_words, old_spans = words_of(old)
  local new_words, new_spans = words_of(new)
  if not old_words or not new_words then
    return {}, {}
  end
  local removed, added, growth, kept = {}, {}, 0, #old_words
  for _, edit in ipairs(text.diff(old_words, new_words)) do
    mark(removed, old_spans, edit.first, edit.last)
    mark(added, new_spans, edit.first + growth, edit.first + growth + #edit.lines)
    growth, kept = growth + #edit.lines - (edit.last - edit.first), kept - (edit.last - edit.first)
  end
  if kept == 0 or kept < MIN_KEPT * math.min(#old_words, #new_words) then
    return {}, {}
  end
  return removed, added
end

return M
