-- Holds a snapshot's bytes in one file that has no name. No other user can open it, and it goes with the editor,
-- even a killed one.
local disk = require("mcp_server.files.disk")

---@class mcp.ByteStore
---@field size integer
---@field private descriptor? integer
local Store = {}
Store.__index = Store

---@return mcp.ByteStore
function Store.new()
  return setmetatable({ size = 0 }, Store)
end

---@return integer? descriptor
local function create()
  -- The folder for temporary files is often in memory.
  local folder = vim.fn.stdpath("cache") .. "/mcp-server"
  pcall(disk.make_private_folder, folder)
  local descriptor, path = vim.uv.fs_mkstemp(folder .. "/snapshot-XXXXXX")
  if descriptor then
    vim.uv.fs_unlink(path)
  end
  return descriptor
end

---@param bytes string
---@return integer? offset nil if the disk is full or cannot be written
function Store:append(bytes)
  self.descriptor = self.descriptor or create()
  local offset = self.size
  if not self.descriptor or vim.uv.fs_write(self.descriptor, bytes, offset) ~= #bytes then
    return nil
  end
  self.size = offset + #bytes
  return offset
end

---@param offset integer
---@param length integer
---@return string?
function Store:read(offset, length)
  return (vim.uv.fs_read(assert(self.descriptor), length, offset))
end

function Store:close()
  if self.descriptor then
    vim.uv.fs_close(self.descriptor)
  end
  self.descriptor, self.size = nil, 0
end

return Store
