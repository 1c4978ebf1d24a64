-- Creating, moving and deleting files. Each operation returns a function that undoes it.
local disk = require("mcp_server.files.disk")
local errors = require("mcp_server.errors")
local hidden = require("mcp_server.buffer.hidden")
local paths = require("mcp_server.files.paths")
local rename = require("mcp_server.buffer.rename")
local silence = require("mcp_server.user.silence")
local windows = require("mcp_server.user.windows")

local api, uv = vim.api, vim.uv
local M = {}

---All that is needed to bring a deleted file back.
---@class mcp.Remains
---@field bytes string
---@field mode integer
---@field listed boolean whether it was in the buffer list

---@param path string
---@return integer? buf
function M.loaded_buffer(path)
  local buf = paths.buffer_of(path)
  return buf and api.nvim_buf_is_loaded(buf) and buf or nil
end

---@param path string
---@return string[] folders above the path that do not exist, outermost first
function M.missing_folders(path)
  local missing = {}
  for folder in vim.fs.parents(path) do
    local stat = uv.fs_stat(folder)
    if stat and stat.type ~= "directory" then
      errors.raise("INVALID_ARGUMENT", "%s is not a folder. Choose another path.", folder)
    elseif stat then
      break
    end
    table.insert(missing, 1, folder)
  end
  return missing
end

---@param folders? string[] outermost first; those that are not empty stay
function M.remove_folders(folders)
  for index = #(folders or {}), 1, -1 do
    uv.fs_rmdir(assert(folders)[index])
  end
end

---@param path string
---@return string[] made
local function make_folders(path)
  local missing = M.missing_folders(path)
  for _, folder in ipairs(missing) do
    assert(uv.fs_mkdir(folder, tonumber("777", 8)))
  end
  return missing
end

---Whether a buffer was only loaded for an agent, and holds nothing of the user's.
---@param buf integer
---@return boolean
local function is_spare(buf)
  return not vim.bo[buf].buflisted and not vim.bo[buf].modified and #vim.fn.win_findbuf(buf) == 0
end

---Raises unless a file can take this path without replacing anything.
---@param path string
function M.check_free(path)
  local buf = M.loaded_buffer(path)
  local holds_text = buf and (vim.bo[buf].modified or api.nvim_buf_get_offset(buf, api.nvim_buf_line_count(buf)) > 1)
  if uv.fs_lstat(path) then
    errors.raise("CONFLICT", "%s exists already and is never overwritten. Edit it, or choose another path.", path)
  elseif buf and holds_text and not is_spare(buf) then
    errors.raise("CONFLICT", "%s is not on disk, but buffer %d holds its text. Edit or close that buffer.", path, buf)
  end
  M.missing_folders(path)
end

---Raises unless the path is one regular file.
---@param path string
---@param verb string
function M.check_single(path, verb)
  local stat = uv.fs_lstat(path)
  if not stat then
    errors.raise("NOT_FOUND", "%s is not on disk. Check the path; save a new file before you %s it.", path, verb)
  elseif stat.type ~= "file" then
    errors.raise("INVALID_ARGUMENT", "%s is a %s. You can %s only single regular files.", path, stat.type, verb)
  elseif verb == "delete" and stat.size > disk.MAX_FILE_BYTES then
    errors.raise("TOO_LARGE", "%s is over 50 MiB, too large to keep for an undo. Ask the user to delete it.", path)
  end
end

---@param buf integer
---@param wipe boolean
function M.close(buf, wipe)
  silence.rearrange(function()
    windows.close_buffer(buf, wipe)
  end)
  if api.nvim_buf_is_loaded(buf) then
    errors.raise("EDITOR_ERROR", "Neovim did not close buffer %d. Ask the user to close it.", buf)
  end
end

---Makes an empty buffer for a new file.
---@param path string
---@param options table<string, any> buffer options
---@return integer buf
---@return function rollback
function M.create(path, options)
  local existing = M.loaded_buffer(path)
  if existing and is_spare(existing) then
    M.close(existing, false)
    existing = nil
  end
  local buf = existing or hidden.load(path)
  for name, value in pairs(options) do
    if vim.bo[buf][name] ~= value then
      vim.bo[buf][name] = value
    end
  end
  return buf, function()
    if not existing then
      M.close(buf, true)
    end
  end
end

---@param from string
---@param to string
local function move_on_disk(from, to)
  local moved, problem, code = uv.fs_rename(from, to)
  if code == "EXDEV" then
    local stat = assert(uv.fs_stat(from))
    assert(uv.fs_copyfile(from, to, { excl = true }))
    uv.fs_utime(to, stat.atime.sec, stat.mtime.sec + stat.mtime.nsec / 1e9)
    moved, problem = uv.fs_unlink(from)
    if not moved then
      uv.fs_unlink(to)
    end
  end
  assert(moved, problem)
end

---@param from string
---@param to string
---@return string[] folders that were made
---@return function rollback
function M.move(from, to)
  local buf, stale = paths.buffer_of(from), paths.buffer_of(to)
  local folders = make_folders(to)
  local function rollback()
    if uv.fs_lstat(to) then
      move_on_disk(to, from)
    end
    M.remove_folders(folders)
    if buf and api.nvim_buf_get_name(buf) == to then
      rename.rename(buf, from)
    end
  end
  local ok, problem = pcall(function()
    move_on_disk(from, to)
    if stale then
      M.close(stale, true)
    end
    if buf then
      rename.rename(buf, to)
    end
  end)
  if not ok then
    pcall(rollback)
    error(problem, 0)
  end
  return folders, rollback
end

---@param path string
---@param remains mcp.Remains
---@return function rollback
function M.restore(path, remains)
  local folders = make_folders(path)
  disk.write(path, remains.bytes, "wx", remains.mode)
  uv.fs_chmod(path, remains.mode)
  if remains.listed then
    vim.bo[vim.fn.bufadd(path)].buflisted = true
  end
  return function()
    uv.fs_unlink(path)
    M.remove_folders(folders)
  end
end

---Removes the file from the disk. Its buffer is the caller's to close.
---@param path string
---@return mcp.Remains
---@return function rollback
function M.delete(path)
  local buf = paths.buffer_of(path)
  local remains = {
    bytes = assert(disk.read(path)),
    mode = assert(uv.fs_stat(path)).mode % 4096,
    listed = buf ~= nil and vim.bo[buf].buflisted,
  }
  assert(uv.fs_unlink(path))
  return remains, function()
    M.restore(path, remains)
  end
end

return M
