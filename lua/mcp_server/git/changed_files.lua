-- The files that differ between two points in git's history.
local async = require("mcp_server.call.async")
local command = require("mcp_server.git.command")
local errors = require("mcp_server.errors")
local permissions = require("mcp_server.permissions")

local M = {}

---@class mcp.ChangedFile
---@field status string git's letter: Modified, Added, Deleted, Renamed, Type changed, Unmerged, or ? for untracked
---@field name string relative to the repository
---@field old_name? string of a renamed file

-- Refreshing the index would write it, and looking into a submodule would run that submodule's filters.
local DIFF = { "-c", "diff.autoRefreshIndex=false", "diff", "--ignore-submodules=dirty", "--no-ext-diff" }

---@async
---@param repository mcp.Repository
---@param args string[]
---@return fun(): string? next_field
local function fields_of(repository, args)
  local printed, problem = command.run(repository, args)
  if not printed then
    errors.raise("EDITOR_ERROR", "git could not list the changed files: %s", problem:match("[^\n]*"))
  end
  return assert(printed):gmatch("(%Z*)%z")
end

---`--raw` has the statuses, but also lists files that were merely touched. `--numstat` leaves those out.
---@async
---@param repository mcp.Repository
---@param a mcp.GitSide
---@param b mcp.GitSide
---@return mcp.ChangedFile[]
local function tracked(repository, a, b)
  local args = vim.list_extend(vim.list_slice(DIFF), { "--no-textconv", "-M", "--raw", "--numstat", "-z", a.commit })
  if b.kind ~= "disk" then
    args[#args + 1] = b.commit or "--cached"
  end
  args[#args + 1] = "--"
  local listed, differing, next_field = {}, {}, fields_of(repository, args)
  for field in next_field do
    local status, counted = field:match("^:.* (%u)%d*$"), field:match("^[%d-]+\t[%d-]+\t(.*)")
    if status == "R" then
      listed[#listed + 1] = { status = status, old_name = next_field(), name = next_field() }
    elseif status then
      listed[#listed + 1] = { status = status, name = next_field() }
    elseif counted == "" then
      -- A rename: the old name and the new one follow.
      next_field()
      differing[next_field()] = true
    else
      differing[counted] = true
    end
  end
  return vim.tbl_filter(function(file)
    return differing[file.name]
  end, listed)
end

---@async
---@param repository mcp.Repository
---@param a mcp.GitSide a commit
---@param b mcp.GitSide
---@return mcp.ChangedFile[] files by name
---@return integer withheld how many more there are that `deny` or `roots` hide
function M.between(repository, a, b)
  local found = tracked(repository, a, b)
  if b.kind == "disk" then
    for name in fields_of(repository, { "ls-files", "--others", "--exclude-standard", "-z" }) do
      found[#found + 1] = { status = "?", name = name }
    end
  end
  local refusal, files = permissions.path_filter(), {}
  local function is_refused(name)
    return name ~= nil and refusal(vim.fs.joinpath(repository.root, name)) ~= nil
  end
  for _, file in ipairs(found) do
    if not is_refused(file.name) and not is_refused(file.old_name) then
      files[#files + 1] = file
    end
    async.give_way()
  end
  table.sort(files, function(one, other)
    return one.name < other.name
  end)
  return files, #found - #files
end

return M
