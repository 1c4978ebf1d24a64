-- The document of each buffer that an agent has touched. It follows its file through closing and renaming.
local disk = require("mcp_server.files.disk")
local tracking = require("mcp_server.review.document")

local api = vim.api
local M = {}

local MAX_CLOSED = 200

---@type table<integer, mcp.Document>
local by_buffer = {}
---Documents whose buffer was unloaded, oldest first. They go on when their file is loaded again.
---@type mcp.Document[]
local closed = {}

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
      tracking.reconcile(document, saved, 0, 0)
    end
  end
  tracking.changed(document)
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
    on_lines = function(_, _, _, first, last, new_last)
      tracking.on_lines(document, first, last, new_last)
    end,
    on_reload = function()
      tracking.mark_dirty(document, 0, 0)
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
---@return mcp.Document?
local function reopen(buf, path)
  for index = #closed, 1, -1 do
    local document = closed[index]
    if by_buffer[buf] == document or (path ~= "" and document.path == path) then
      table.remove(closed, index)
      document.buf = buf
      tracking.mark_dirty(document, 0, 0)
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
      or tracking.new(
        buf,
        path,
        count,
        count <= tracking.MAX_MIRRORED_LINES and api.nvim_buf_get_lines(buf, 0, -1, true) or nil
      )
    by_buffer[buf] = document
    attach(document)
  end
  tracking.flush(document)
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
    local left = tracking.new(-1, old_path, document.count, document.lines and vim.list_slice(document.lines))
    left.views, left.sessions = vim.deepcopy(document.views), vim.list_slice(document.sessions)
    add_closed(left)
  end
end

---@param buf integer
---@return mcp.Document? document if the buffer is followed already, or its file was closed with agents' hunks in it
function M.find(buf)
  M.on_loaded(buf)
  return by_buffer[buf]
end

return M
