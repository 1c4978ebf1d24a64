-- A document: one buffer's changes as they happen, kept in each client's view and in the journal's weave.
local Weave = require("mcp_server.review.line_history")
local seen_lines = require("mcp_server.review.seen_lines")
local text = require("mcp_server.text")

local api = vim.api
local M = {}

M.USER = "\0user"

-- Neovim reports a reload or a formatter's work as "everything changed". A copy of the text, made once and
-- kept up to date, narrows that to the lines that differ. Larger buffers do without.
M.MAX_MIRRORED_LINES = 20000

---@class mcp.Document
---@field buf integer
---@field path string
---@field count integer lines in the buffer
---@field lines? string[] the copy
---@field views table<string, mcp.View> by session
---@field sessions string[] the keys of `views`, oldest first
---@field weave mcp.Weave
---@field unsaved_by table<string, true> the sessions, and M.USER, whose work is not on disk
---@field rejections table<string, string[]> by session: what it has yet to be told
---@field attached boolean
---@field package top? integer lines above the changes that the copy lacks
---@field package tail? integer lines below them
---@field package muted? boolean
---@field discarded? boolean it was closed with unsaved changes

---@param buf integer
---@param path string
---@param count integer
---@param lines? string[]
---@return mcp.Document
function M.new(buf, path, count, lines)
  return {
    buf = buf,
    path = path,
    count = count,
    lines = lines,
    views = {},
    sessions = {},
    weave = Weave.new(),
    unsaved_by = { [M.USER] = true },
    rejections = {},
    attached = false,
  }
end

---Called after a change by anyone to a buffer that has agents' hunks.
---@type fun(document: mcp.Document)
M.on_change = function() end

---@param document mcp.Document
---@param first integer
---@param last integer
---@param count integer
---@param session? string the client that knows of the change
local function move_views(document, first, last, count, session)
  for name, view in pairs(document.views) do
    document.views[name] = seen_lines.splice(view, first, last, count, name == session)
  end
end

---@param document mcp.Document
---@param lines string[] what now stands between `top` and `tail` in the copy
---@param top integer
---@param tail integer
function M.reconcile(document, lines, top, tail)
  local mirror = assert(document.lines)
  local edits = text.diff(text.slice(mirror, top, #mirror - tail), lines, top)
  for index = #edits, 1, -1 do
    local edit = edits[index]
    move_views(document, edit.first, edit.last, #edit.lines)
    document.weave:foreign(edit.first, edit.last, #edit.lines, edit.lines, mirror)
  end
  text.splice(mirror, top, #mirror - tail, lines)
  document.count = #mirror
  if #edits > 0 then
    document.unsaved_by[M.USER] = true
  end
end

---Catches up with what others did to the buffer.
---@param document mcp.Document
function M.flush(document)
  local top, tail = document.top, document.tail
  if not top or not tail or not api.nvim_buf_is_loaded(document.buf) then
    return
  end
  document.top, document.tail = nil, nil
  local count = api.nvim_buf_line_count(document.buf)
  if not document.lines or count > 2 * M.MAX_MIRRORED_LINES then
    local before = document.lines and #document.lines or document.count
    move_views(document, 0, before, count)
    document.weave:foreign(0, before, count)
    document.lines, document.count, document.unsaved_by[M.USER] = nil, count, true
    return
  end
  local shortest = math.min(count, #document.lines)
  if count ~= document.count or top + tail > shortest then
    top, tail = 0, 0
  end
  M.reconcile(document, api.nvim_buf_get_lines(document.buf, top, count - tail, true), top, tail)
end

---@param document mcp.Document
function M.changed(document)
  if not document.weave:is_empty() then
    M.on_change(document)
  end
end

---@param document mcp.Document
---@param top integer
---@param tail integer
function M.mark_dirty(document, top, tail)
  if not document.top then
    vim.schedule(function()
      M.flush(document)
      M.changed(document)
    end)
  end
  document.top = math.min(document.top or top, top)
  document.tail = math.min(document.tail or tail, tail)
end

---@param document mcp.Document
---@param first integer
---@param last integer
---@param new_last integer
function M.on_lines(document, first, last, new_last)
  if document.muted then
    return
  elseif document.lines or document.top then
    M.mark_dirty(document, first, math.max(0, document.count - last))
  else
    local count = new_last - first
    local revivable = count <= 1000 and not document.weave:is_empty()
    move_views(document, first, last, count)
    document.weave:foreign(
      first,
      last,
      count,
      revivable and api.nvim_buf_get_lines(document.buf, first, new_last, false) or nil
    )
    document.unsaved_by[M.USER] = true
    M.changed(document)
  end
  document.count = document.count + new_last - last
end

---Runs `work`, which changes the buffer, without taking that for someone else's change.
---@param document mcp.Document
---@param work function
function M.as_our_own(document, work)
  document.muted = true
  local ok, problem = pcall(work)
  document.muted = false
  if not ok then
    error(problem, 0)
  end
end

---Takes in edits that were applied under `as_our_own`. The caller keeps the weave.
---@param document mcp.Document
---@param edits mcp.Edit[] top to bottom, not overlapping
---@param session? string the client that knows how its edits move the lines
function M.record(document, edits, session)
  for index = #edits, 1, -1 do
    local edit = edits[index]
    move_views(document, edit.first, edit.last, #edit.lines, session)
    document.count = document.count + #edit.lines - (edit.last - edit.first)
    if document.lines then
      text.splice(document.lines, edit.first, edit.last, edit.lines)
    end
  end
  -- A buffer cannot have no lines, so Neovim has added one.
  if document.count == 0 then
    M.mark_dirty(document, 0, 0)
  end
end

return M
