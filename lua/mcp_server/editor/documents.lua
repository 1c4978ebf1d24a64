-- Follows the changes to each buffer that an agent has touched, for the stale guard and the journal.
local Weave = require("mcp_server.journal.weave")
local disk = require("mcp_server.editor.disk")
local text = require("mcp_server.editor.text")
local views = require("mcp_server.editor.views")

local api = vim.api
local M = {}

M.USER = "\0user"

-- Neovim reports a reload or a formatter's work as "everything changed". A copy of the text, made once and
-- kept up to date, narrows that to the lines that differ. Larger buffers do without.
local MAX_MIRRORED_LINES = 20000
local MAX_CLOSED = 200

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
---@field package discarded? boolean it was closed with unsaved changes

---@type table<integer, mcp.Document>
local by_buffer = {}
---Documents whose buffer was unloaded, oldest first. They go on when their file is loaded again.
---@type mcp.Document[]
local closed = {}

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
    document.views[name] = views.splice(view, first, last, count, name == session)
  end
end

---@param document mcp.Document
---@param lines string[] what now stands between `top` and `tail` in the copy
---@param top integer
---@param tail integer
local function reconcile(document, lines, top, tail)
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
local function flush(document)
  local top, tail = document.top, document.tail
  if not top or not tail or not api.nvim_buf_is_loaded(document.buf) then
    return
  end
  document.top, document.tail = nil, nil
  local count = api.nvim_buf_line_count(document.buf)
  if not document.lines or count > 2 * MAX_MIRRORED_LINES then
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
  reconcile(document, api.nvim_buf_get_lines(document.buf, top, count - tail, true), top, tail)
end

---@param document mcp.Document
local function changed(document)
  if not document.weave:is_empty() then
    M.on_change(document)
  end
end

---@param document mcp.Document
---@param top integer
---@param tail integer
local function mark_dirty(document, top, tail)
  if not document.top then
    vim.schedule(function()
      flush(document)
      changed(document)
    end)
  end
  document.top = math.min(document.top or top, top)
  document.tail = math.min(document.tail or tail, tail)
end

---@param document mcp.Document
local function on_closed(document)
  if document.attached then
    return
  elseif api.nvim_buf_is_loaded(document.buf) then
    -- :edit! ends the attachment too.
    M.get(document.buf)
    return
  end
  if by_buffer[document.buf] == document then
    by_buffer[document.buf] = nil
  end
  if document.lines and not document.weave:is_empty() then
    -- What was not saved is gone. What was saved in a file that is now deleted comes back with it.
    local saved = disk.lines_of(document.path) or document.discarded and { "" }
    if saved then
      reconcile(document, saved, 0, 0)
    end
  end
  changed(document)
end

---@param document mcp.Document
local function add_closed(document)
  table.insert(closed, document)
  if #closed > MAX_CLOSED then
    table.remove(closed, 1)
  end
end

---@param document mcp.Document
local function attach(document)
  document.attached = api.nvim_buf_attach(document.buf, false, {
    on_lines = function(_, buf, _, first, last, new_last)
      if document.muted then
        return
      elseif document.lines or document.top then
        mark_dirty(document, first, math.max(0, document.count - last))
      else
        local count = new_last - first
        local revivable = count <= 1000 and not document.weave:is_empty()
        move_views(document, first, last, count)
        document.weave:foreign(
          first,
          last,
          count,
          revivable and api.nvim_buf_get_lines(buf, first, new_last, false) or nil
        )
        document.unsaved_by[M.USER] = true
        changed(document)
      end
      document.count = document.count + new_last - last
    end,
    on_reload = function()
      mark_dirty(document, 0, 0)
    end,
    on_detach = function(_, buf)
      document.attached, document.path = false, api.nvim_buf_get_name(buf)
      -- On 0.10, reading an option enters the buffer, which has no text by now.
      document.discarded = vim.fn.getbufinfo(buf)[1].changed == 1
      add_closed(document)
      vim.schedule(function()
        on_closed(document)
      end)
    end,
  })
end

---@param buf integer
---@param path string
---@param count integer
---@param lines? string[]
---@return mcp.Document
local function new_document(buf, path, count, lines)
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

---@param buf integer
---@param path string
---@return mcp.Document?
local function reopen(buf, path)
  for index = #closed, 1, -1 do
    local document = closed[index]
    if by_buffer[buf] == document or (path ~= "" and document.path == path) then
      table.remove(closed, index)
      document.buf = buf
      mark_dirty(document, 0, 0)
      return document
    end
  end
end

---The buffer's document, up to date. The first call for a buffer starts to follow it.
---@param buf integer a loaded buffer
---@return mcp.Document
function M.get(buf)
  local document, path = by_buffer[buf], api.nvim_buf_get_name(buf)
  if not (document and document.attached) then
    local count = api.nvim_buf_line_count(buf)
    document = reopen(buf, path)
      or new_document(buf, path, count, count <= MAX_MIRRORED_LINES and api.nvim_buf_get_lines(buf, 0, -1, true) or nil)
    by_buffer[buf] = document
    attach(document)
  end
  flush(document)
  document.path, document.count = path, api.nvim_buf_line_count(buf)
  if not vim.bo[buf].modified then
    document.unsaved_by = {}
  end
  return document
end

---Goes on with the file's document, if the file was closed with agents' hunks in it.
---@param buf integer
function M.on_loaded(buf)
  local path = api.nvim_buf_get_name(buf)
  for _, document in ipairs(closed) do
    if document.path == path and not document.weave:is_empty() then
      M.get(buf)
      return
    end
  end
end

---The buffer is about to follow its file to a new path.
---@param buf integer
---@param path string
function M.on_moved(buf, path)
  if by_buffer[buf] then
    by_buffer[buf].path = path
  end
end

---After :saveas the old file is still there, and clients still take it for what they last saw.
---@param buf integer
function M.on_renamed(buf)
  local document = by_buffer[buf]
  if document and document.attached and document.path ~= "" and document.path ~= api.nvim_buf_get_name(buf) then
    local old_path = document.path
    M.get(buf)
    local left = new_document(-1, old_path, document.count, document.lines and vim.list_slice(document.lines))
    left.views, left.sessions = vim.deepcopy(document.views), vim.list_slice(document.sessions)
    add_closed(left)
  end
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
    mark_dirty(document, 0, 0)
  end
end

---@param buf integer
---@return mcp.Document? document if the buffer is followed already, or its file was closed with agents' hunks in it
function M.find(buf)
  M.on_loaded(buf)
  return by_buffer[buf]
end

return M
