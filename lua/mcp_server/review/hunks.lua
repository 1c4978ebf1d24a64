-- What a weave says about its hunks: their state, their place, and the edits that take them back.
local Weave = require("mcp_server.review.line_history")

local M = {}

---@alias mcp.HunkSet table<mcp.Hunk, true>

---Whether any of the hunk's work is in the buffer, or under a later hunk.
---@param hunk mcp.Hunk
---@return boolean
function M.is_applied(hunk)
  for _, entry in ipairs(hunk.added) do
    if entry.size > 0 or entry.by or entry.rewritten then
      return true
    end
  end
  for _, entry in ipairs(hunk.removed) do
    if entry.by == hunk then
      return true
    end
  end
  return false
end

---@param hunk mcp.Hunk
---@return "pending"|"accepted"|"rejected"|"undone"
function M.state(hunk)
  if M.is_applied(hunk) then
    return (hunk.verdict == "accepted" or hunk.forgotten) and "accepted" or "pending"
  end
  return hunk.verdict == "rejected" and "rejected" or "undone"
end

---@class mcp.Layout
---@field version integer
---@field index table<mcp.Entry, integer>
---@field row integer[] the buffer line (0-based) at each index, and after the last
---@field blocks? mcp.Block[]

---@param weave mcp.Weave
---@return mcp.Layout
local function layout_of(weave)
  local layout = weave.layout
  if not layout or layout.version ~= weave.version then
    layout = { version = weave.version, index = {}, row = { 0 } }
    for index, entry in ipairs(weave.entries) do
      layout.index[entry] = index
      layout.row[index + 1] = layout.row[index] + entry.size
    end
    weave.layout = layout
  end
  return layout
end

---@param layout mcp.Layout
---@param hunk mcp.Hunk
---@return integer from
---@return integer to inclusive
local function span(layout, hunk)
  return layout.index[hunk.removed[1] or hunk.added[1]],
    layout.index[hunk.added[#hunk.added] or hunk.removed[#hunk.removed]]
end

---What the user sees as one hunk: pending hunks that overlap.
---@class mcp.Block
---@field hunks mcp.Hunk[]
---@field first integer 0-based buffer line
---@field last integer exclusive; equal to `first` for a deletion
---@field added integer[] buffer lines that agents wrote
---@field old string[] the lines that rejecting would bring back

---@param weave mcp.Weave
---@param layout mcp.Layout
---@param from integer
---@param to integer
---@param hunks mcp.Hunk[]
---@return mcp.Block
local function describe_block(weave, layout, from, to, hunks)
  local set = M.set_of(hunks)
  local block = { hunks = hunks, first = layout.row[from], last = layout.row[to + 1], added = {}, old = {} }
  for index = from, to do
    local entry = weave.entries[index]
    if entry.size > 0 and set[entry.added] then
      table.insert(block.added, layout.row[index])
    elseif set[entry.by] and not set[entry.added] then
      table.insert(block.old, entry.text)
    end
  end
  return block
end

---@param hunks mcp.Hunk[]
---@return mcp.HunkSet
function M.set_of(hunks)
  local set = {}
  for _, hunk in ipairs(hunks) do
    set[hunk] = true
  end
  return set
end

---@param weave mcp.Weave
---@return mcp.Block[] top to bottom
function M.pending_blocks(weave)
  local layout = layout_of(weave)
  if layout.blocks then
    return layout.blocks
  end
  local spans = {}
  for _, hunk in ipairs(weave.hunks) do
    if M.state(hunk) == "pending" then
      local from, to = span(layout, hunk)
      spans[#spans + 1] = { from = from, to = to, hunks = { hunk } }
    end
  end
  table.sort(spans, function(a, b)
    return a.from < b.from
  end)
  local merged = {}
  for _, next_span in ipairs(spans) do
    local open = merged[#merged]
    if open and next_span.from <= open.to then
      open.to = math.max(open.to, next_span.to)
      table.insert(open.hunks, next_span.hunks[1])
    else
      merged[#merged + 1] = next_span
    end
  end
  layout.blocks = vim.tbl_map(function(whole)
    return describe_block(weave, layout, whole.from, whole.to, whole.hunks)
  end, merged)
  return layout.blocks
end

---@param weave mcp.Weave
---@param hunks mcp.Hunk[]
---@param verdict "accepted"|"rejected"|"undone"
function M.judge(weave, hunks, verdict)
  for _, hunk in ipairs(hunks) do
    hunk.verdict = verdict
  end
  weave.version = weave.version + 1
end

---What keeps these hunks from being taken back together.
---@param weave mcp.Weave
---@param hunks mcp.Hunk[] applied ones
---@return { line: integer, change?: mcp.Change }? overlap `change` is absent for the user's work
function M.overlap(weave, hunks)
  local layout, set = layout_of(weave), M.set_of(hunks)
  ---@type table<integer, integer> the oldest change id among the hunks that span each index
  local owner = {}
  for _, hunk in ipairs(hunks) do
    local from, to = span(layout, hunk)
    for index = from, to do
      owner[index] = math.min(owner[index] or math.huge, hunk.change.id)
    end
  end
  for _, other in ipairs(weave.hunks) do
    if not set[other] and not other.forgotten and M.is_applied(other) then
      local from, to = span(layout, other)
      for index = from, to do
        if owner[index] and owner[index] < other.change.id then
          return { line = layout.row[index] + 1, change = other.change }
        end
      end
    end
  end
  for index, entry in ipairs(weave.entries) do
    local ours = set[entry.added]
    local typed_between = entry.size > 0 and not ours and not set[entry.last_by]
    local typed_over = entry.size == 0 and ours and not set[entry.by]
    if owner[index] and (typed_between or typed_over or (set[entry.by] and entry.by.displaced)) then
      return { line = layout.row[index] + 1 }
    end
  end
end

---@class mcp.Reversal
---@field edits mcp.Edit[]
---@field expected string[][] what each edit must find in the buffer
---@field commit function updates the weave once the edits are in

---@param weave mcp.Weave
---@param hunks mcp.Hunk[] that have no `overlap`
---@param verdict "rejected"|"undone"
---@return mcp.Reversal
function M.reversal(weave, hunks, verdict)
  local set, row = M.set_of(hunks), 0
  local edits, expected, flips = {}, {}, {}
  for _, entry in ipairs(weave.entries) do
    local goes = entry.size > 0 and set[entry.added]
    local returns = set[entry.by] and not set[entry.added]
    if goes or returns then
      if #edits == 0 or edits[#edits].last ~= row then
        edits[#edits + 1], expected[#expected + 1], flips[#flips + 1] = { first = row, last = row, lines = {} }, {}, {}
      end
      edits[#edits].last = row + entry.size
      table.insert(goes and expected[#expected] or edits[#edits].lines, entry.text)
      table.insert(flips[#flips], entry)
    end
    row = row + entry.size
  end
  local function commit()
    for _, entries in ipairs(flips) do
      local group = weave:new_group()
      for _, entry in ipairs(entries) do
        if entry.size > 0 then
          Weave.hide(entry, group)
        else
          entry.size, entry.by = 1, nil
        end
      end
    end
    for _, hunk in ipairs(hunks) do
      for _, entry in ipairs(hunk.added) do
        entry.by = nil
      end
    end
    M.judge(weave, hunks, verdict)
  end
  return { edits = edits, expected = expected, commit = commit }
end

return M
