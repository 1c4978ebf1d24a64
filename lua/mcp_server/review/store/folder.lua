-- Where the review is stored, and writing there so that a reader never sees half a file.
local config = require("mcp_server.config")
local disk = require("mcp_server.files.disk")

local uv = vim.uv
local M = {}

local last_number = 0

---@return boolean
function M.is_enabled()
  return config.get("history_days") > 0
end

---@param name string
---@return string
function M.path(name)
  return ("%s/mcp-server/review/%s"):format(vim.fn.stdpath("state"), name)
end

---@param project string its directory
---@return string
function M.of_project(project)
  return M.path(vim.fn.sha256(project):sub(1, 16))
end

---@param pid integer
---@return string? name that no other process has had; absent if the process has ended
function M.owner_name(pid)
  if uv.kill(pid, 0) ~= 0 then
    return nil
  end
  -- A pid is used again, so on Linux the name also has the process's start time.
  local state, rest = (disk.read(("/proc/%d/stat"):format(pid)) or ""):match(".*%) (%a) (.*)")
  if state ~= "Z" then
    return ("%d_%s"):format(pid, rest and vim.split(rest, " ")[19] or 0)
  end
end

---@param place string a project's folder
---@return string path for a record of ours
function M.new_record(place)
  last_number = last_number + 1
  return ("%s/%s-%d.json"):format(place, M.owner_name(uv.os_getpid()), last_number)
end

---@param folder string
---@return string[] names none if the folder cannot be read
function M.list(folder)
  local names = {}
  for name in vim.fs.dir(folder) do
    names[#names + 1] = name
  end
  return names
end

---@param path string
---@param bytes string
function M.write(path, bytes)
  disk.make_private_folder(vim.fs.dirname(path))
  local partial = path .. ".partial"
  uv.fs_unlink(partial)
  disk.write(partial, bytes, "wx", disk.PRIVATE_FILE)
  local renamed, problem = uv.fs_rename(partial, path)
  if not renamed then
    uv.fs_unlink(partial)
    disk.fail("write " .. path, problem)
  end
end

---@param time integer epoch seconds
---@return boolean whether it is more than `history_days` ago
function M.is_too_old(time)
  return os.time() - time > config.get("history_days") * 24 * 3600
end

return M
