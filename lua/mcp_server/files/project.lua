-- The project directory: the editor's global directory, which only `:cd` moves.
local M = {}

-- 'autochdir' moves the global directory itself, so the last one that the user chose is kept here.
---@type string?
local chosen
local drifted = false

---@return string
function M.directory()
  if not (drifted or vim.o.autochdir) then
    chosen = vim.fn.getcwd(-1, -1)
  elseif not chosen then
    local launched_in = vim.env.PWD
    chosen = launched_in and vim.uv.fs_realpath(launched_in) or vim.fn.getcwd(-1, -1)
  end
  return chosen
end

---@param scope string DirChanged's pattern
---@param directory string
function M.on_dir_changed(scope, directory)
  if scope == "global" then
    chosen, drifted = vim.uv.fs_realpath(directory) or directory, false
  elseif scope == "auto" then
    drifted = true
  end
end

return M
