-- Paths and buffer names as plain text: nothing here expands `%`, `#`, `$` or a glob.
local project = require("mcp_server.files.project")

local M = {}

local MAX_LINKS = 40

---@param name string
---@return boolean
function M.has_scheme(name)
  return name:find("^%a[%w+.-]*://") ~= nil
end

---@param path string absolute, under `~/`, or relative to the project directory
---@return string
function M.absolute(path)
  if path == "~" or path:sub(1, 2) == "~/" then
    path = vim.uv.os_homedir() .. path:sub(2)
  elseif not path:find("^/") and not path:find("^%a:[/\\]") then
    path = project.directory() .. "/" .. path
  end
  return vim.fs.normalize((path:gsub("^//+", "/")), { expand_env = false })
end

---Resolves symlinks, also in a path that does not exist yet and in a link to such a path.
---@param path string absolute
---@param links? integer how many were followed so far
---@return string
function M.real(path, links)
  local real = vim.uv.fs_realpath(path)
  if real then
    return real
  end
  local parent, name = path:match("^(.*)/([^/]+)/*$")
  if not parent then
    return path
  end
  links = links or 0
  parent = M.real(parent == "" and "/" or parent, links)
  local target = links < MAX_LINKS and vim.uv.fs_readlink(path)
  if target then
    return M.real(target:find("^/") and target or parent .. "/" .. target, links + 1)
  end
  return vim.fs.normalize((parent == "/" and "" or parent) .. "/" .. name, { expand_env = false })
end

---@param path string
---@param folders string[]
---@return boolean
function M.inside_any(path, folders)
  for _, folder in ipairs(folders) do
    if folder == "/" or path == folder or path:sub(1, #folder + 1) == folder .. "/" then
      return true
    end
  end
  return false
end

---@param path string absolute
---@return string path relative to the project directory, if it is inside it
function M.relative(path)
  local prefix = project.directory() .. "/"
  return path:sub(1, #prefix) == prefix and path:sub(#prefix + 1) or path
end

---@param buf integer
---@return boolean
function M.is_file_buffer(buf)
  return vim.bo[buf].buftype == "" and not M.has_scheme(vim.api.nvim_buf_get_name(buf))
end

---The buffers with unsaved changes that belong to a named file.
---@param any_kind? boolean also those without a name, and listed ones that a plugin writes
---@return { bufnr: integer, name: string }[]
function M.unsaved_buffers(any_kind)
  return vim.tbl_filter(function(info)
    if M.is_file_buffer(info.bufnr) then
      return info.loaded == 1 and (any_kind or info.name ~= "")
    end
    -- getbufinfo() also counts terminals and scratch buffers, which 'modified' does not.
    return any_kind == true and info.listed == 1 and vim.bo[info.bufnr].modified
  end, vim.fn.getbufinfo({ bufmodified = 1 }))
end

---@param buf integer
---@return string
function M.display_name(buf)
  local name = vim.api.nvim_buf_get_name(buf)
  return name == "" and "[No Name]" or name
end

---The buffer that holds this file, under this name or another link to it.
---@param path string absolute
---@return integer?
function M.buffer_of(path)
  -- Unlike bufnr(), these two take the name literally.
  return vim.fn.bufexists(path) == 1 and vim.fn.bufadd(path) or nil
end

return M
