-- Files that git converts between the disk and the repository. Comparing the two forms would show every line as changed.
local command = require("mcp_server.git.command")
local permissions = require("mcp_server.permissions")

local M = {}

---@async
---@param repository mcp.Repository
---@param name string
---@return table<string, string> attributes that are set on the file, of those that convert more than its line ends
local function conversions(repository, name)
  local printed =
    command.run(repository, { "check-attr", "-z", "filter", "ident", "working-tree-encoding", "--", name })
  local found = {}
  for attribute, value in (printed or ""):gmatch("%Z+%z(%Z+)%z(%Z*)%z") do
    if value ~= "unspecified" and value ~= "unset" then
      found[attribute] = value
    end
  end
  return found
end

---@async
---@param repository mcp.Repository
---@param name string
---@return boolean unchanged whether the file has the size and time that the index recorded for it
local function is_as_staged(repository, name)
  local entry = command.run(repository, { "ls-files", "--debug", "--", name }) or ""
  local seconds, nanoseconds, size = entry:match("mtime: (%d+):(%d+).*size: (%d+)")
  local stat = vim.uv.fs_stat(vim.fs.joinpath(repository.root, name))
  return stat ~= nil
    and stat.size == tonumber(size)
    and stat.mtime.sec == tonumber(seconds)
    and (nanoseconds == "0" or stat.mtime.nsec == tonumber(nanoseconds))
end

---git converts a file only as it stores it, so it is given a scratch folder to store it in.
---@async
---@param call mcp.Call
---@param repository mcp.Repository
---@param name string
---@return string?
local function convert(call, repository, name)
  local objects = vim.fn.tempname()
  vim.fn.mkdir(objects)
  call:on_end(function()
    vim.fn.delete(objects, "rf")
  end)
  local unguarded = { root = repository.root, flags = {}, env = { GIT_OBJECT_DIRECTORY = objects } }
  local id = command.run(unguarded, { "-c", "core.safecrlf=false", "hash-object", "-w", "--", name })
  return id and (command.run(unguarded, { "cat-file", "blob", vim.trim(id) }))
end

---A file on disk as git would store it. A filter is a program, so it runs only where the agent may execute.
---@async
---@param call mcp.Call
---@param repository mcp.Repository
---@param name string relative to its root
---@return string? content nil where the bytes on disk are to be shown
function M.stored_form(call, repository, name)
  local attributes = conversions(repository, name)
  if not next(attributes) then
    return nil
  elseif is_as_staged(repository, name) then
    return (command.run(repository, { "cat-file", "blob", ":0:" .. name }))
  elseif not repository.filters[attributes.filter] or permissions.allows("execute", call) then
    return convert(call, repository, name)
  end
  local notice = "git stores %s through the filter %s, which is not run without g:mcp_server_allow_execute. "
    .. "Lines that only the filter changes show as differences."
  call:notice(notice:format(name, attributes.filter))
end

return M
