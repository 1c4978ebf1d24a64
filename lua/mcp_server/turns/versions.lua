-- A file as the disk has it at one moment: its raw bytes, and enough to put it back.
local disk = require("mcp_server.files.disk")

local M = {}

M.MAX_BYTES = 10 * 1024 * 1024

---The file system's clock can be this far behind the system's.
M.CLOCK_TICK_MS = 20

---A file that does not exist has no version. One of which nothing else is known has an empty one.
---@class mcp.Version
---@field bytes? string absent if the file is too large, or was not read
---@field link? boolean it is a symlink, and `bytes` is its target
---@field mode? integer the permission bits
---@field size? integer
---@field stamp? string stays the same when the file is moved
---@field changed_at? number epoch milliseconds
---@field inode? integer
---@field born_at? number epoch milliseconds; where the file system keeps no birth time, those of the last write

---@param time { sec: integer, nsec: integer }
---@return number
local function milliseconds(time)
  return time.sec * 1000 + time.nsec / 1e6
end

---@param path string
---@return mcp.Version? version without bytes
function M.stat(path)
  local stat = vim.uv.fs_lstat(path)
  if not stat or stat.type ~= "file" and stat.type ~= "link" then
    return nil
  end
  return {
    link = stat.type == "link",
    mode = stat.mode % 4096,
    size = stat.size,
    stamp = disk.stamp_of(stat),
    changed_at = milliseconds(stat.ctime),
    inode = stat.ino,
    born_at = milliseconds(stat.birthtime.sec > 0 and stat.birthtime or stat.mtime),
  }
end

---@param path string
---@return mcp.Version?
function M.read(path)
  local version = M.stat(path)
  if version and version.link then
    version.bytes = vim.uv.fs_readlink(path)
  elseif version and version.size <= M.MAX_BYTES then
    version.bytes = disk.read(path)
  end
  return version
end

---@param path string
---@return number time when it was last written; for a deleted file, the latest time at which it can have gone
function M.written_at(path)
  local stat = vim.uv.fs_lstat(path)
  if stat then
    return milliseconds(stat.ctime)
  end
  return M.written_at(vim.fs.dirname(path))
end

---@param a? mcp.Version
---@param b? mcp.Version
---@return boolean
function M.same(a, b)
  if not a or not b then
    return a == b
  elseif a.bytes and b.bytes then
    return a.bytes == b.bytes and a.link == b.link
  end
  return a.stamp ~= nil and a.stamp == b.stamp
end

return M
