-- Whether a file can be created, moved or deleted without losing anything. Nothing here changes a file.
local disk = require("mcp_server.files.disk")
local errors = require("mcp_server.errors")
local file_operations = require("mcp_server.buffer.file_operations")
local paths = require("mcp_server.files.paths")

local api = vim.api
local M = {}

---Raises unless a file can take this path without replacing anything.
---@param path string
function M.check_free(path)
  local buf = paths.loaded_buffer(path)
  local holds_text = buf and (vim.bo[buf].modified or api.nvim_buf_get_offset(buf, api.nvim_buf_line_count(buf)) > 1)
  if vim.uv.fs_lstat(path) then
    errors.raise("CONFLICT", "%s exists already and is never overwritten. Edit it, or choose another path.", path)
  elseif buf and holds_text and not file_operations.is_spare(buf) then
    errors.raise("CONFLICT", "%s is not on disk, but buffer %d holds its text. Edit or close that buffer.", path, buf)
  end
  file_operations.missing_folders(path)
end

---Whether `to` is only another spelling of `from`, as A.ts is of a.ts on a file system that ignores case.
---@param from string
---@param to string
---@return boolean
local function is_respelling(from, to)
  -- The file system finds that name, and yet the folder does not list it.
  local name = vim.fs.basename(to)
  return vim.fn.tolower(from) == vim.fn.tolower(to)
    and vim.uv.fs_lstat(to) ~= nil
    and not vim.iter(vim.fs.dir(vim.fs.dirname(to))):any(function(listed)
      return listed == name
    end)
end

---Raises unless the file can move there without replacing anything.
---@param from string
---@param to string
function M.check_move(from, to)
  if is_respelling(from, to) then
    return
  end
  M.check_free(to)
  local opened = paths.loaded_buffer(to)
  if opened and #vim.fn.win_findbuf(opened) > 0 then
    errors.raise("CONFLICT", "The user has a new file open as %s. Choose another path, or ask them.", to)
  end
end

---Raises unless the path is one regular file.
---@param path string
---@param verb string
function M.check_single(path, verb)
  local stat = vim.uv.fs_lstat(path)
  if not stat then
    errors.raise("NOT_FOUND", "%s is not on disk. Check the path; save a new file before you %s it.", path, verb)
  elseif stat.type ~= "file" then
    errors.raise("INVALID_ARGUMENT", "%s is a %s. You can %s only single regular files.", path, stat.type, verb)
  elseif verb == "delete" and stat.size > disk.MAX_FILE_BYTES then
    errors.raise("TOO_LARGE", "%s is over 50 MiB, too large to keep for an undo. Ask the user to delete it.", path)
  end
end

return M
