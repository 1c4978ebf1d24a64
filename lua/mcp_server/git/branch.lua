-- The branch that is checked out. It is read from git's files, since starting git takes longer than a whole call.
local disk = require("mcp_server.files.disk")
local paths = require("mcp_server.files.paths")

local M = {}

local MAX_BYTES = 4096

---@param folder string
---@return string? branch nil outside a work tree, with a detached HEAD, and where git keeps its refs in a reftable
function M.of(folder)
  ---@type string?
  local git_folder = vim.fs.find(".git", { path = folder, upward = true })[1]
  if git_folder and vim.fn.isdirectory(git_folder) == 0 then
    -- In a submodule or a linked work tree, .git is a file that names the folder.
    local named = (disk.read(git_folder, MAX_BYTES) or ""):match("^gitdir: ([^\r\n]+)")
    git_folder = named and paths.join(vim.fs.dirname(git_folder), named)
  end
  local head = git_folder and disk.read(git_folder .. "/HEAD", MAX_BYTES)
  return (head or ""):match("^ref: refs/heads/([^.%s]%S*)")
end

return M
