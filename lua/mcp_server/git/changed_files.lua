-- The files that differ between two points in git's history.
local async = require("mcp_server.call.async")
local command = require("mcp_server.git.command")
local disk = require("mcp_server.files.disk")
local errors = require("mcp_server.errors")
local permissions = require("mcp_server.permissions")

local M = {}

---@class mcp.ChangedFile
---@field status string git's letter: Modified, Added, Deleted, Renamed, Type changed, Unmerged, or ? for untracked
---@field name string relative to the repository
---@field old_name? string of a renamed file
---@field counts? string "+3 -1" or "binary"; absent for a large file

-- Refreshing the index would write it, and looking into a submodule would run that submodule's filters.
local DIFF =
  { "-c", "diff.autoRefreshIndex=false", "diff", "--ignore-submodules=dirty", "--no-ext-diff", "--no-textconv" }
local MAX_COMPARED_BYTES = 50 * 1024 * 1024
local MAX_UNTRACKED_BYTES = 1024 * 1024
local FILES_PER_RUN = 500

---How many files a result names. Untracked ones past those are not read.
M.MAX_NAMED = 200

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

---@param a mcp.GitSide a commit
---@param b mcp.GitSide
---@param format string git's flag for it
---@return string[] args that end where paths begin
local function diff_args(a, b, format)
  local args = vim.list_extend(vim.list_slice(DIFF), { "-M", format, "-z", a.commit })
  if b.kind ~= "disk" then
    args[#args + 1] = b.commit or "--cached"
  end
  return vim.list_extend(args, { "--" })
end

---@async
---@param repository mcp.Repository
---@param args string[]
---@param files mcp.ChangedFile[] each that differs gains its `counts`
local function count_lines(repository, args, files)
  local by_name = {}
  for _, file in ipairs(files) do
    by_name[file.name] = file
    vim.list_extend(args, { file.name, file.old_name })
  end
  local next_field = fields_of(repository, args)
  for field in next_field do
    local added, removed, name = field:match("^([%d-]+)\t([%d-]+)\t(.*)")
    if name == "" then
      -- A rename's two names follow.
      next_field()
      name = next_field()
    end
    if by_name[name] then
      by_name[name].counts = added == "-" and "binary" or ("+%s -%s"):format(added, removed)
    end
  end
end

---`--raw` also lists files that were merely touched. `--numstat` leaves those out, but reads each file to its end, so
---a large one counts as changed unread.
---@async
---@param repository mcp.Repository
---@param a mcp.GitSide
---@param b mcp.GitSide
---@param listed mcp.ChangedFile[]
---@return mcp.ChangedFile[] files that differ, with their counts
local function counted(repository, a, b, listed)
  local compared, is_large = {}, {}
  for _, file in ipairs(listed) do
    local stat = b.kind == "disk" and vim.uv.fs_lstat(vim.fs.joinpath(repository.root, file.name))
    is_large[file] = stat and stat.size > MAX_COMPARED_BYTES
    compared[#compared + 1] = not is_large[file] and file or nil
    async.give_way()
  end
  for first = 1, #compared, FILES_PER_RUN do
    count_lines(repository, diff_args(a, b, "--numstat"), vim.list_slice(compared, first, first + FILES_PER_RUN - 1))
  end
  return vim.tbl_filter(function(file)
    return file.status ~= "M" or file.counts ~= nil or is_large[file]
  end, listed)
end

---@async
---@param repository mcp.Repository
---@param a mcp.GitSide
---@param b mcp.GitSide
---@param folder string
---@return mcp.ChangedFile[]
local function tracked(repository, a, b, folder)
  local listed, next_field = {}, fields_of(repository, vim.list_extend(diff_args(a, b, "--raw"), { folder }))
  for field in next_field do
    local status = field:match("^:.* (%u)%d*$")
    listed[#listed + 1] = { status = status, old_name = status == "R" and next_field() or nil, name = next_field() }
  end
  return counted(repository, a, b, listed)
end

---@param path string of an untracked file
---@return string? counts
local function count_untracked(path)
  local stat = vim.uv.fs_lstat(path)
  local bytes = stat and stat.type == "file" and stat.size <= MAX_UNTRACKED_BYTES and disk.read(path)
  if bytes and disk.looks_binary(bytes) then
    return "binary"
  elseif bytes then
    return ("+%d -0"):format(bytes == "" and 0 or #disk.decode(bytes))
  end
end

---@async
---@param repository mcp.Repository
---@param a mcp.GitSide a commit
---@param b mcp.GitSide
---@param folder string relative to the repository, or "."
---@return mcp.ChangedFile[] files by name
---@return integer withheld how many more there are that `deny` or `roots` hide
function M.between(repository, a, b, folder)
  local found = tracked(repository, a, b, folder)
  if b.kind == "disk" then
    for name in fields_of(repository, { "ls-files", "--others", "--exclude-standard", "-z", "--", folder }) do
      found[#found + 1] = { status = "?", name = name }
    end
  end
  table.sort(found, function(one, other)
    return one.name < other.name
  end)
  local refusal, files = permissions.path_filter(), {}
  local function is_refused(name)
    return name ~= nil and refusal(vim.fs.joinpath(repository.root, name)) ~= nil
  end
  for _, file in ipairs(found) do
    if not is_refused(file.name) and not is_refused(file.old_name) then
      files[#files + 1] = file
      if file.status == "?" and #files <= M.MAX_NAMED then
        file.counts = count_untracked(vim.fs.joinpath(repository.root, file.name))
      end
    end
    async.give_way()
  end
  return files, #found - #files
end

return M
