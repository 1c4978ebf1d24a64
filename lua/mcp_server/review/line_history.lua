-- Who put in and took out each line of a buffer. Lines that went are kept in their place, hidden, so any
-- hunk can be taken back by showing and hiding lines, whatever has happened around it since.
local revival = require("mcp_server.review.undo_detection")
local text = require("mcp_server.text")

---One line, or a run of lines that no hunk has touched. After the last entry, such a run goes on forever.
---@class mcp.Entry
---@field size integer how many lines of the buffer it stands for; 0 when hidden
---@field text? string absent for a run
---@field added? mcp.Hunk
---@field by? mcp.Hunk the hunk that hides it; absent if it is visible or someone else removed it
---@field last_by? mcp.Hunk
---@field rewritten? boolean hidden because someone typed in it, so its text lives on in theirs
---@field group? mcp.Group the lines that were hidden with it

---@class mcp.Group
---@field order integer
---@field size integer
---@field hunk? mcp.Hunk

---@class mcp.Hunk
---@field change mcp.Change
---@field added mcp.Entry[]
---@field removed mcp.Entry[]
---@field verdict? "accepted"|"rejected"|"undone"
---@field displaced? boolean the text on both sides was rewritten, so its place is unknown
---@field forgotten? boolean

---@class mcp.Weave
---@field entries mcp.Entry[]
---@field hunks mcp.Hunk[] oldest first
---@field version integer grows with every change
---@field layout? mcp.Layout
---@field package forgotten integer
local Weave = {}
Weave.__index = Weave

local MAX_LINE_BY_LINE = 200
local COMPACT_AFTER = 32

---@return mcp.Weave
function Weave.new()
  return setmetatable({ entries = {}, hunks = {}, version = 0, forgotten = 0 }, Weave)
end

---@return boolean
function Weave:is_empty()
  return #self.hunks == 0
end

---Makes an entry start at `line`, and returns the first index there, ahead of any hidden entries.
---@param entries mcp.Entry[]
---@param line integer
---@param index integer where to start looking
---@param at integer the line of that index
---@return integer
local function split(entries, line, index, at)
  while at < line do
    local entry = entries[index]
    if not entry then
      entries[index] = { size = line - at }
    elseif at + entry.size > line then
      table.insert(entries, index + 1, { size = at + entry.size - line })
      entry.size = line - at
    end
    at, index = at + entries[index].size, index + 1
  end
  return index
end

---@param entries mcp.Entry[]
---@param first integer
---@param last integer
---@return integer from
---@return integer to exclusive
local function locate(entries, first, last)
  local from = split(entries, first, 1, 0)
  return from, split(entries, last, from, first)
end

---@param hunk? mcp.Hunk
---@return mcp.Group
function Weave:new_group(hunk)
  self.version = self.version + 1
  return { order = self.version, size = 0, hunk = hunk }
end

---@param entry mcp.Entry
---@param group mcp.Group
function Weave.hide(entry, group)
  entry.size, entry.by, entry.group = 0, group.hunk, group
  entry.last_by = group.hunk or entry.last_by
  group.size = group.size + 1
end

---Hides the visible entries of a range and drops its runs, unless their text is known.
---@param entries mcp.Entry[]
---@param from integer
---@param to integer
---@param group mcp.Group
---@param old? string[] the range's text
---@return mcp.Entry[] range what stays of it
---@return mcp.Entry[] hidden those hidden now
local function hide_range(entries, from, to, group, old)
  local range, hidden, line = {}, {}, 0
  for index = from, to - 1 do
    local entry = entries[index]
    if entry.size == 0 then
      range[#range + 1] = entry
    end
    for _ = 1, (entry.text or old) and entry.size or 0 do
      line = line + 1
      local one = entry.text and entry or { size = 1, text = assert(old)[line] }
      Weave.hide(one, group)
      range[#range + 1], hidden[#hidden + 1] = one, one
    end
  end
  return range, hidden
end

---Records an agent's edit.
---@param change mcp.Change
---@param edit mcp.Edit
---@param old string[] the lines that it replaced
---@return mcp.Hunk
function Weave:record(change, edit, old)
  ---@type mcp.Hunk
  local hunk = { change = change, added = {}, removed = {} }
  local from, to = locate(self.entries, edit.first, edit.last)
  local range, hidden = hide_range(self.entries, from, to, self:new_group(hunk), old)
  hunk.removed = hidden
  for index, line in ipairs(edit.lines) do
    hunk.added[index] = { size = 1, text = line, added = hunk }
    range[#range + 1] = hunk.added[index]
  end
  text.splice(self.entries, from - 1, to - 1, range)
  table.insert(self.hunks, hunk)
  return hunk
end

---@param entries mcp.Entry[]
---@param from integer
---@param to integer
---@return mcp.Hunk[] hunks whose removed lines have visible lines of the range on both sides
local function enclosed_hunks(entries, from, to)
  local hunks, inside = {}, false
  for index = from, to - 1 do
    inside = inside or entries[index].size > 0
    hunks[#hunks + 1] = inside and entries[index].by or nil
  end
  return hunks
end

---Records anyone else's edit: lines `first` up to `last` gave way to `count` others.
---@param first integer
---@param last integer
---@param count integer
---@param lines? string[] the new lines, if known
---@param before? string[] the whole buffer before the edit, if known
function Weave:foreign(first, last, count, lines, before)
  if self:is_empty() then
    return
  end
  local entries = self.entries
  local from, to = locate(entries, first, last)
  local enclosed = enclosed_hunks(entries, from, to)
  if #enclosed > 0 and count == last - first and count <= MAX_LINE_BY_LINE and lines then
    for index = 1, count do
      self:foreign(first + index - 1, first + index, 1, { lines[index] }, before)
    end
    return
  end
  local run_to = to
  while entries[run_to] and entries[run_to].size == 0 do
    run_to = run_to + 1
  end
  -- Deleted neighbours of hidden lines are kept too, so that `u` puts them back on the right side.
  local beside_hidden = run_to > to or #enclosed > 0 or (entries[from] and entries[from].size == 0)
  local old = count == 0 and beside_hidden and before and text.slice(before, first, last) or nil
  local run, hidden = hide_range(entries, from, to, self:new_group(), old)
  local insert_at = #run
  vim.list_extend(run, entries, to, run_to - 1)
  for _, entry in ipairs(hidden) do
    entry.rewritten = entry.added ~= nil
  end
  local woven, all_known = revival.weave_in(run, insert_at, count, lines, hidden)
  for _, entry in ipairs(all_known and last > first and run or {}) do
    entry.rewritten = nil
  end
  for _, hunk in ipairs(count > 0 and not all_known and enclosed or {}) do
    hunk.displaced = true
  end
  text.splice(entries, from - 1, run_to - 1, woven)
end

---Drops hunks that the journal no longer holds. Their lines become plain text.
---@param hunks mcp.Hunk[]
function Weave:forget(hunks)
  for _, hunk in ipairs(hunks) do
    hunk.forgotten = true
  end
  self.forgotten, self.version = self.forgotten + #hunks, self.version + 1
  if self.forgotten < math.min(COMPACT_AFTER, #self.hunks) then
    return
  end
  ---@param hunk? mcp.Hunk
  ---@return mcp.Hunk?
  local function live(hunk)
    return hunk and not hunk.forgotten and hunk or nil
  end
  self.hunks, self.forgotten = vim.tbl_filter(live, self.hunks), 0
  local needed, kept = {}, {}
  for _, hunk in ipairs(self.hunks) do
    for _, entry in ipairs(hunk.removed) do
      needed[entry] = true
    end
  end
  for _, entry in ipairs(self.entries) do
    entry.added, entry.by, entry.last_by = live(entry.added), live(entry.by), live(entry.last_by)
    local previous = kept[#kept]
    if entry.added or needed[entry] then
      kept[#kept + 1] = entry
    elseif previous and not previous.text then
      previous.size = previous.size + entry.size
    elseif entry.size > 0 then
      kept[#kept + 1] = { size = entry.size }
    end
  end
  self.entries = kept
end

return Weave
