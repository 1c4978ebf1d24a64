-- Copies of the files that a reject or an undo removed, which `u` cannot bring back.
local disk = require("mcp_server.files.disk")
local folder = require("mcp_server.review.store.folder")
local permissions = require("mcp_server.permissions")

local M = {}

---Raises if no copy can be made.
---@param path string
---@param bytes string
---@return string copy its path
function M.keep(path, bytes)
  local name = vim.fs.basename(path):sub(-100)
  if folder.is_enabled() and not permissions.path_filter()(path) then
    local copy = folder.path(("removed/%s-%d-%s"):format(os.date("%Y%m%d-%H%M%S"), vim.uv.hrtime() % 1e6, name))
    if pcall(folder.write, copy, bytes) then
      return copy
    end
  end
  -- Neovim removes its temporary files when it quits.
  local copy = vim.fn.tempname() .. "-" .. name
  disk.write(copy, bytes, "wx", disk.PRIVATE_FILE)
  return copy
end

function M.remove_old()
  for _, name in ipairs(folder.list(folder.path("removed"))) do
    local path = folder.path("removed/" .. name)
    local stat = vim.uv.fs_stat(path)
    if stat and folder.is_too_old(stat.mtime.sec) then
      vim.uv.fs_unlink(path)
    end
  end
end

return M
