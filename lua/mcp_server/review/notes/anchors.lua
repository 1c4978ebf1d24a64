-- Keeps a note with its text while the file changes. These are pure functions over lines.
local text = require("mcp_server.text")

local M = {}

local MAX_QUOTE_LINES = 20
local MAX_QUOTE_LINE_BYTES = 300
-- How many lines of a long range are searched for the words of its quote.
local MAX_COMPARED_LINES = 200
-- How far from its place a changed text is looked for.
local NEARBY_LINES = 20
-- How many lines above and below the quote tell its place from another with the same text.
local NEIGHBOURS = 2
-- Less text than this, such as `}` with other neighbours, says too little to be recognised elsewhere in the file.
local MIN_DISTINCT_BYTES = 8
-- The text is still there while this share of its words is.
local MIN_SHARE = 0.5

---@class mcp.Anchor
---@field first integer 0-based
---@field last integer exclusive; equal to `first` once the lines are deleted
---@field quote string[] the start of the text that it was put on
---@field size? integer of the lines that it was put on
---@field above? string[] the lines that were above the quote then, nearest first
---@field below? string[] likewise
---@field outdated? boolean that text is gone

---@param line string
---@return string key that is the same however the line is indented or spaced
local function key_of(line)
  return (text.truncate(line:match("^%s*(.*)"), MAX_QUOTE_LINE_BYTES / 2):gsub("%s+", ""))
end

---@param lines string[]
---@param first integer
---@param last integer
---@return mcp.Anchor
function M.new(lines, first, last)
  local function take(from, to, step)
    local taken = {}
    for index = from, to, step do
      taken[#taken + 1] = lines[index] and text.truncate(lines[index], MAX_QUOTE_LINE_BYTES)
    end
    return taken
  end
  local stop = math.min(last, first + MAX_QUOTE_LINES)
  local above, below = take(first, first - NEIGHBOURS + 1, -1), take(stop + 1, stop + NEIGHBOURS, 1)
  return {
    first = first,
    last = last,
    size = last - first,
    quote = take(first + 1, stop, 1),
    above = above,
    below = below,
  }
end

---@param anchor mcp.Anchor
---@param lines string[]
---@param first integer
---@param last integer
---@return number share of the quote's words that those lines have
local function share_in(anchor, lines, first, last)
  local quoted, missing, total, found = table.concat(anchor.quote, "\n"), {}, 0, 0
  local pattern = quoted:find("[%w_\128-\255]") and "[%w_\128-\255]+" or "%S"
  for word in quoted:gmatch(pattern) do
    missing[word], total = (missing[word] or 0) + 1, total + 1
  end
  for index = first + 1, math.min(last, first + MAX_COMPARED_LINES, #lines) do
    for word in text.truncate(lines[index], 2 * MAX_QUOTE_LINE_BYTES):gmatch(pattern) do
      if (missing[word] or 0) > 0 then
        missing[word], found = missing[word] - 1, found + 1
      end
    end
  end
  if total == 0 then
    return math.min(last - first, 1)
  end
  return found / total
end

---One batch of edits, ready for many questions.
---@class mcp.EditBatch
---@field edits mcp.Edit[]
---@field starts integer[] where each edit's lines are afterwards
---@field lines string[] the text afterwards
---@field keys table<string, string> of each line that is asked for
---@field written? table<string, integer[]> where the edits put each line, by its key

---@param batch mcp.EditBatch
---@param position integer before the edits
---@return integer number of the first edit that ends below it
local function edit_from(batch, position)
  local low, high = 1, #batch.edits + 1
  while low < high do
    local middle = math.floor((low + high) / 2)
    if batch.edits[middle].last > position then
      high = middle
    else
      low = middle + 1
    end
  end
  return low
end

---@param batch mcp.EditBatch
---@param position integer of a line before the edits
---@return integer first where it is afterwards
---@return integer last equal to `first` if nothing has taken its place
local function line_after(batch, position)
  local number = edit_from(batch, position)
  local edit, above = batch.edits[number], batch.edits[number - 1]
  if edit and edit.first <= position then
    local start, count = batch.starts[number], #edit.lines
    local first = start + math.max(0, math.min(position - edit.first, count - 1))
    if position == edit.last - 1 and position > edit.first then
      return first, start + count
    end
    return first, math.min(first + 1, start + count)
  end
  local moved = above and batch.starts[number - 1] + #above.lines + position - above.last or position
  return moved, moved + 1
end

---@param batch mcp.EditBatch
---@return table<string, integer[]>
local function written_lines(batch)
  if not batch.written then
    batch.written = {}
    for number, edit in ipairs(batch.edits) do
      for index, line in ipairs(edit.lines) do
        local key = batch.keys[line]
        batch.written[key] = batch.written[key] or {}
        table.insert(batch.written[key], batch.starts[number] + index - 1)
      end
    end
  end
  return batch.written
end

---@param batch mcp.EditBatch
---@param wanted string[]
---@param start integer 1-based
---@param step 1|-1
---@return integer count of the wanted lines that follow one another from there
---@return integer bytes of their keys
local function matching(batch, wanted, start, step)
  local bytes = 0
  for count, line in ipairs(wanted) do
    local present = batch.lines[start + (count - 1) * step]
    if not present or batch.keys[present] ~= batch.keys[line] then
      return count - 1, bytes
    end
    bytes = bytes + #batch.keys[line]
  end
  return #wanted, bytes
end

---@param anchor mcp.Anchor
---@param batch mcp.EditBatch
---@param first integer
---@return integer? bytes of the quote and its neighbours that are at this place; nil unless the whole quote is
local function quoted_at(anchor, batch, first)
  local count, bytes = matching(batch, anchor.quote, first + 1, 1)
  if count == #anchor.quote then
    local _, above = matching(batch, anchor.above or {}, first, -1)
    local _, below = matching(batch, anchor.below or {}, first + count + 1, 1)
    return above + bytes + below
  end
end

---Where the edits have put the quote again, as a move or an undo does.
---@param anchor mcp.Anchor
---@param batch mcp.EditBatch
---@return integer? first the place with most of its neighbours, and of those the nearest
local function find_rewritten(anchor, batch)
  local written, best, best_bytes, best_distance = written_lines(batch), nil, -1, 0
  for index, line in ipairs(anchor.quote) do
    for _, position in ipairs(written[batch.keys[line]] or {}) do
      local first = position - index + 1
      local bytes, distance = quoted_at(anchor, batch, first), math.abs(first - anchor.first)
      local is_recognised = bytes and (bytes >= MIN_DISTINCT_BYTES or distance <= #anchor.quote)
      if bytes and is_recognised and (bytes > best_bytes or (bytes == best_bytes and distance < best_distance)) then
        best, best_bytes, best_distance = first, bytes, distance
      end
    end
  end
  return best
end

---The nearby place, among the lines of the edit that replaced the anchor's, that is most like the quote.
---@param anchor mcp.Anchor
---@param batch mcp.EditBatch
---@param number integer of that edit
---@return integer? first
local function find_similar(anchor, batch, number)
  local start, best, best_share = batch.starts[number], nil, 0
  local stop = math.min(start + #batch.edits[number].lines - 1, anchor.first + NEARBY_LINES)
  for first = math.max(start, anchor.first - NEARBY_LINES), stop do
    local share = share_in(anchor, batch.lines, first, first + #anchor.quote)
    if share >= MIN_SHARE and share > best_share then
      best, best_share = first, share
    end
  end
  return best
end

---@param anchor mcp.Anchor
---@param batch mcp.EditBatch
local function follow_one(anchor, batch)
  local lines, number, size = batch.lines, edit_from(batch, anchor.first), anchor.last - anchor.first
  local edit = batch.edits[number]
  local is_touched = edit ~= nil and edit.first < anchor.last
  local first = line_after(batch, anchor.first)
  anchor.first, anchor.last = first, size > 0 and select(2, line_after(batch, anchor.last - 1)) or first
  -- An edit beside it, such as an undo, may bring back lines that it has lost.
  if not (is_touched or anchor.outdated or size < #anchor.quote) then
    return
  end
  local is_in_place = is_touched and anchor.last > first and quoted_at(anchor, batch, first) ~= nil
  local found = is_in_place and first or find_rewritten(anchor, batch)
  if not (found or is_touched) then
    return
  elseif not found then
    local share = share_in(anchor, lines, first, anchor.last)
    found = find_similar(anchor, batch, number)
    if share >= MIN_SHARE and not (found and share_in(anchor, lines, found, found + #anchor.quote) > share) then
      anchor.outdated = nil
      return
    end
  end
  anchor.outdated = not found or nil
  if found then
    local length = #anchor.quote
    if length == MAX_QUOTE_LINES then
      -- The quote is only the start of a longer range.
      length = math.max(length, is_in_place and anchor.last - first or math.max(size, anchor.size or 0))
    end
    anchor.first, anchor.last = found, math.min(found + length, #lines)
  end
end

---Moves the anchors along with the edits, and marks those whose text is gone or back.
---@param anchors mcp.Anchor[]
---@param edits mcp.Edit[] top to bottom, numbered as before them
---@param lines string[] the text after them
function M.follow(anchors, edits, lines)
  if #edits == 0 then
    return
  end
  local starts, growth = {}, 0
  for number, edit in ipairs(edits) do
    starts[number], growth = edit.first + growth, growth + #edit.lines - (edit.last - edit.first)
  end
  local batch = { edits = edits, starts = starts, lines = lines, keys = vim.defaulttable(key_of) }
  local top, bottom = edits[1].first, edits[#edits].last
  for _, anchor in ipairs(anchors) do
    if anchor.outdated or (anchor.last >= top and anchor.first <= bottom) then
      follow_one(anchor, batch)
    elseif growth ~= 0 and anchor.first > bottom then
      anchor.first, anchor.last = anchor.first + growth, anchor.last + growth
    end
  end
end

---@generic T: mcp.Anchor
---@param anchors T[] in the text `from`
---@param from string[]
---@param to string[] another version of it
---@return T[] copies with their places in that one
function M.in_version(anchors, from, to)
  local copies = vim.tbl_map(function(anchor)
    return vim.tbl_extend("force", anchor, {})
  end, anchors)
  M.follow(copies, text.diff(from, to), to)
  return copies
end

return M
