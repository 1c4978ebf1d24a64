-- A three-way merge of lines: what one side changed, as edits to the other side's text.
local text = require("mcp_server.text")

local M = {}

---Two insertions at one place overlap. Changes to neighbouring lines do not.
---@param edit mcp.Edit
---@param first integer
---@param last integer
---@return boolean
local function overlaps(edit, first, last)
  return edit.first < last and first < edit.last or edit.first == edit.last and first == last and first == edit.first
end

---@param base string[]
---@param edits mcp.Edit[] within `first` and `last`
---@param first integer
---@param last integer
---@return string[] lines of that part of the base, after the edits
local function edited(base, edits, first, last)
  local lines = {}
  for _, edit in ipairs(edits) do
    vim.list_extend(vim.list_extend(lines, base, first + 1, edit.first), edit.lines)
    first = edit.last
  end
  return vim.list_extend(lines, base, first + 1, last)
end

---@class mcp.Merge
---@field edits mcp.Edit[] their changes that can be made, numbered in our text
---@field overlaps mcp.Edit[] our lines that they changed too, with their version; numbered in the merged text
---@field agreed mcp.Edit[] where both made the same change; numbered in the merged text

---@param base string[]
---@param ours string[]
---@param theirs string[]
---@return mcp.Merge
function M.merge(base, ours, theirs)
  local sides, next_of = { text.diff(base, ours), text.diff(base, theirs) }, { 1, 1 }
  local merge = { edits = {}, overlaps = {}, agreed = {} }
  local our_growth, their_growth = 0, 0

  ---@return integer? side whose next edit comes first; an insertion goes before a change at the same line
  local function first_side()
    local our, their = sides[1][next_of[1]], sides[2][next_of[2]]
    if our and (not their or our.first < their.first or our.first == their.first and our.last <= their.last) then
      return 1
    end
    return their and 2
  end

  local side = first_side()
  while side do
    -- Gathers a run of edits that overlap each other.
    local edit, run = sides[side][next_of[side]], { {}, {} }
    local first, last = edit.first, edit.last
    repeat
      table.insert(run[side], edit)
      next_of[side], last = next_of[side] + 1, math.max(last, edit.last)
      side = first_side()
      edit = side and sides[side][next_of[side]] --[[@as mcp.Edit]]
    until not (edit and overlaps(edit, first, last))

    local our_lines, their_lines = edited(base, run[1], first, last), edited(base, run[2], first, last)
    local at = first + our_growth
    if #run[1] == 0 then
      table.insert(merge.edits, { first = at, last = at + #our_lines, lines = their_lines })
      their_growth = their_growth + #their_lines - #our_lines
    elseif #run[2] > 0 then
      local list = text.same_lines(our_lines, their_lines) and merge.agreed or merge.overlaps
      table.insert(list, { first = at + their_growth, last = at + their_growth + #our_lines, lines = their_lines })
    end
    our_growth = our_growth + #our_lines - (last - first)
  end
  return merge
end

return M
