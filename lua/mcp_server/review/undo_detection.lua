-- Recognises hidden lines that come back, as when the user presses `u` or CTRL-R or reloads the file.
local M = {}

---@param entries mcp.Entry[]
---@param size integer
---@return boolean
local function all_sized(entries, size)
  for _, entry in ipairs(entries) do
    if entry.size ~= size then
      return false
    end
  end
  return true
end

---A hunk's old lines are back, so the later hunks that built on its new lines are gone with it.
---@param hunk mcp.Hunk
local function release(hunk)
  local later = {}
  for _, entry in ipairs(hunk.added) do
    entry.rewritten = nil
    if entry.by then
      later[entry.by], entry.by = true, nil
    end
  end
  for other in pairs(later) do
    release(other)
  end
end

---@param run mcp.Entry[] hidden entries
---@return table<string, integer[][]> groups that can come back whole, as indices into `run`, by first line
local function candidates(run)
  local members, by_text = {}, {}
  for index, entry in ipairs(run) do
    members[entry.group] = members[entry.group] or {}
    table.insert(members[entry.group], index)
  end
  for group, indices in pairs(members) do
    if #indices == group.size and (not group.hunk or all_sized(group.hunk.added, 0)) then
      local first = run[indices[1]].text --[[@as string]]
      by_text[first] = by_text[first] or {}
      table.insert(by_text[first], indices)
    end
  end
  return by_text
end

---@param run mcp.Entry[]
---@param groups integer[][]
---@param after integer
---@param lines string[]
---@param line integer
---@return integer[]? indices of the group hidden last that matches the lines from `line` on
local function best_match(run, groups, after, lines, line)
  local best
  for _, indices in ipairs(groups) do
    local matches = indices[1] > after
    for offset = 1, matches and #indices or 0 do
      matches = matches and run[indices[offset]].text == lines[line + offset - 1]
    end
    if matches and (not best or run[indices[1]].group.order > run[best[1]].group.order) then
      best = indices
    end
  end
  return best
end

---Puts someone's new lines among the hidden entries at their place.
---@param run mcp.Entry[] all hidden
---@param insert_at integer after how many of them lines go that match none
---@param count integer
---@param lines? string[]
---@param just_hidden mcp.Entry[] the entries that the same edit removed
---@return mcp.Entry[] entries
---@return boolean all_known whether every line was one that came back
function M.weave_in(run, insert_at, count, lines, just_hidden)
  local by_text = lines and #run > 0 and candidates(run) or {}
  local new_before, unmatched, after, line, all_known = {}, 0, 0, 1, true
  while lines and next(by_text) and line <= count do
    local indices = by_text[lines[line]] and best_match(run, by_text[lines[line]], after, lines, line)
    if indices then
      local hunk = run[indices[1]].group.hunk
      for _, index in ipairs(indices) do
        run[index].size, run[index].by, run[index].rewritten = 1, nil, nil
      end
      if hunk then
        release(hunk)
      end
      new_before[indices[1]], unmatched, after, line = unmatched, 0, indices[#indices], line + #indices
    else
      unmatched, line, all_known = unmatched + 1, line + 1, false
    end
  end
  unmatched = unmatched + count - line + 1
  new_before[math.max(after, insert_at) + 1] = unmatched

  -- A redo hides a hunk's old lines again, and they are the hunk's once more.
  local redone = {}
  for _, entry in ipairs(just_hidden) do
    local hunk = entry.last_by
    if hunk and redone[hunk] == nil then
      local whole = all_sized(hunk.added, 1) and all_sized(hunk.removed, 0)
      redone[hunk] = whole and (#hunk.added > 0 or count == 0)
    end
    entry.by = hunk and redone[hunk] and entry.size == 0 and hunk or nil
  end

  local entries = {}
  for index = 1, #run + 1 do
    if (new_before[index] or 0) > 0 then
      entries[#entries + 1] = { size = new_before[index] }
    end
    entries[#entries + 1] = run[index]
  end
  return entries, all_known and unmatched == 0
end

return M
