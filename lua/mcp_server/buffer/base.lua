-- A buffer's base: its file's bytes as the buffer last read or wrote them. It is the common ancestor in a merge, and
-- shows that a file which was written again unchanged, as by `git stash pop`, is no conflict.
local disk = require("mcp_server.files.disk")

local api = vim.api
local M = {}

M.MAX_BYTES = 2 * 1024 * 1024

---A merge changes `bytes` in place, while reading or writing the file makes a new table. So what is kept under this
---table as a weak key lasts until the next read or write.
---@class mcp.Base
---@field bytes string "" for a file that does not exist yet

---@type table<integer, mcp.Base?>
local bases = {}

---@param buf integer
---@return mcp.Base? base nil if the file is too large, or its bytes are not known
function M.get(buf)
  return bases[buf]
end

---@param buf integer
---@param base? mcp.Base
function M.set(buf, base)
  bases[buf] = base
end

---Takes the file as it is now.
---@param buf integer
---@param stat? uv.fs_stat.result
function M.read(buf, stat)
  local bytes
  if not stat then
    bytes = ""
  elseif stat.type == "file" and stat.size <= M.MAX_BYTES then
    bytes = disk.read(api.nvim_buf_get_name(buf))
  end
  bases[buf] = bytes and { bytes = bytes }
end

---@param buf integer
---@return boolean whether the file has exactly the base's bytes
function M.is_on_disk(buf)
  local base, path = bases[buf], api.nvim_buf_get_name(buf)
  if not base then
    return false
  end
  local stat = vim.uv.fs_stat(path)
  return stat ~= nil and stat.type == "file" and stat.size == #base.bytes and disk.read(path) == base.bytes
end

return M
