-- What one client knows of a buffer: the runs of lines whose text it has seen, and how far each has moved.
local M = {}

---@class mcp.Run
---@field first integer 0-based, in the buffer as it is now
---@field last number exclusive; math.huge if the client has seen the buffer to its end
---@field shift integer how many lines lower the run is than the client believes

---@alias mcp.View mcp.Run[] top to bottom

---@param view mcp.View
---@param first integer
---@param last number
---@param shift integer
local function append(view, first, last, shift)
  local previous = view[#view]
  if first >= last then
    return
  elseif previous and previous.last == first and previous.shift == shift then
    previous.last = last
  else
    view[#view + 1] = { first = first, last = last, shift = shift }
  end
end

---@return mcp.View
function M.everything()
  return { { first = 0, last = math.huge, shift = 0 } }
end

---The view after lines `first` up to `last` were replaced by `count` others.
---@param view mcp.View
---@param first integer
---@param last number
---@param count number
---@param known boolean whether the client made this change or has read these lines
---@return mcp.View
function M.splice(view, first, last, count, known)
  local growth = last == math.huge and 0 or count - (last - first)
  local result = {}
  if known then
    -- Moved runs are dropped: the client now has other text in mind for their old numbers, even if they move back.
    view = vim.tbl_filter(function(run)
      return run.shift == 0
    end, view)
  end
  for _, run in ipairs(view) do
    append(result, run.first, math.min(run.last, first), run.shift)
  end
  if known then
    append(result, first, first + count, 0)
  end
  for _, run in ipairs(view) do
    local from = math.max(run.first, last) + growth --[[@as integer]]
    append(result, from, run.last + growth, run.shift + (known and 0 or growth) --[[@as integer]])
  end
  return result
end

---@param view mcp.View
---@param first integer
---@param last integer
---@return boolean whether the client has seen these lines, and they have not moved since
function M.covers(view, first, last)
  for _, run in ipairs(view) do
    if run.shift == 0 and run.first <= first and last <= run.last then
      return true
    end
  end
  return false
end

return M
