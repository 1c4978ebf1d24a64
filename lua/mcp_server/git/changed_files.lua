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
local DIFF =
  { "-c", "diff.autoRefreshIndex=false", "diff", "--ignore-submodules=dirty", "--no-ext-diff", "--no-textconv" }
local MAX_COMPARED_BYTES = 50 * 1024 * 1024
local NAMES_PER_RUN = 500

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

---`--raw` also lists files that were merely touched. `--numstat` leaves those out, but reads each file to its end, so
---a large one counts as changed unread.
---@async
---@param repository mcp.Repository
---@param commit string
---@param listed mcp.ChangedFile[]
---@return mcp.ChangedFile[]
local function without_touched(repository, commit, listed)
  local names, unchanged = {}, {}
  for _, file in ipairs(listed) do
    local stat = file.status == "M" and vim.uv.fs_lstat(vim.fs.joinpath(repository.root, file.name))
    if stat and stat.size <= MAX_COMPARED_BYTES then
      names[#names + 1], unchanged[file.name] = file.name, true
    end
    async.give_way()
  end
  for first = 1, #names, NAMES_PER_RUN do
    local args = vim.list_extend(vim.list_slice(DIFF), { "--no-renames", "--numstat", "-z", commit, "--" })
    for field in fields_of(repository, vim.list_extend(args, names, first, math.min(#names, first + NAMES_PER_RUN - 1))) do
      unchanged[field:match("^[%d-]+\t[%d-]+\t(.*)")] = nil
    end
  end
  return vim.tbl_filter(function(file)
    return not unchanged[file.name]
  end, listed)
end

---@async
---@param repository mcp.Repository
---@param a mcp.GitSide
---@param b mcp.GitSide
---@return mcp.ChangedFile[]
local function tracked(repository, a, b)
  local args = vim.list_extend(vim.list_slice(DIFF), { "-M", "--raw", "-z", a.commit })
  if b.kind ~= "disk" then
    args[#args + 1] = b.commit or "--cached"
  end
  args[#args + 1] = "--"
  local listed, next_field = {}, fields_of(repository, args)
  for field in next_field do
    local status = field:match("^:.* (%u)%d*$")
    listed[#listed + 1] = { status = status, old_name = status == "R" and next_field() or nil, name = next_field() }
  end
  return b.kind == "disk" and without_touched(repository, assert(a.commit), listed) or listed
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
