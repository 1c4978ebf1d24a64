-- A file's text at two points in git's history.
local command = require("mcp_server.git.command")
local disk = require("mcp_server.files.disk")
local errors = require("mcp_server.errors")
local filters = require("mcp_server.git.filters")
local paths = require("mcp_server.files.paths")
local permissions = require("mcp_server.permissions")

local M = {}

M.INDEX = "index"
M.WORKING_TREE = "working tree"

---@async
---@param repository mcp.Repository
---@param ref string
---@return string commit
function M.resolve(repository, ref)
  if ref:find("^%-") or ref:find("%z") then
    errors.raise("INVALID_ARGUMENT", "%q is not a ref: it must not start with -. Give a branch, tag or commit.", ref)
  end
  local branch = ref:match("^(.+)%.%.%.$")
  local commit = command.run(repository, { "rev-parse", "--verify", "--quiet", (branch or ref) .. "^{commit}" })
  if commit and branch then
    commit = command.run(repository, { "merge-base", vim.trim(commit), "HEAD" })
  end
  if not commit or not commit:match("^%x+\n$") then
    errors.raise("NOT_FOUND", "git knows no commit %q in %s. Give a branch, tag or commit.", ref, repository.root)
  end
  return vim.trim(assert(commit))
end

---@class mcp.GitSide
---@field ref string as the caller gave it, or M.INDEX or M.WORKING_TREE
---@field kind "commit"|"index"|"disk"
---@field commit? string
---@field name? string relative to the repository
---@field path? string absolute
---@field content? string absent if the side does not have the file

---@async
---@param call mcp.Call
---@param repository mcp.Repository
---@param side mcp.GitSide
---@param name string
---@param max_bytes integer
function M.read_side(call, repository, side, name, max_bytes)
  side.name, side.path = name, vim.fs.joinpath(repository.root, name)
  permissions.check_path(side.path)
  if side.kind == "disk" then
    local stat = vim.uv.fs_stat(side.path)
    side.content = stat
        and stat.type == "file"
        and stat.size <= max_bytes
        and filters.stored_form(call, repository, name)
      or nil
    if stat and (not side.content or #side.content > max_bytes or disk.looks_binary(side.content)) then
      disk.check_loadable(side.path, max_bytes)
      side.content = disk.read(side.path)
    end
    return
  end
  local object = (side.commit or ":0") .. ":" .. name
  local size = tonumber(command.run(repository, { "cat-file", "-s", object }) or "")
  if not size then
    return
  elseif size > max_bytes then
    errors.raise("TOO_LARGE", "%s@%s has %d bytes, and a diff takes 5 MiB a side. Use git diff.", name, side.ref, size)
  end
  side.content = command.run(repository, { "cat-file", "blob", object })
  if not side.content or disk.looks_binary(side.content) then
    errors.raise("INVALID_ARGUMENT", "%s@%s is a folder or a binary file. Give a text file.", name, side.ref)
  end
end

---@async
---@param repository mcp.Repository
---@param a mcp.GitSide
---@param b mcp.GitSide
---@param name string either name of the file
---@return string? old
---@return string? new
local function find_rename(repository, a, b, name)
  local args = {
    "-c",
    "diff.autoRefreshIndex=false",
    "diff",
    "--no-ext-diff",
    "--no-textconv",
    "-M",
    "--diff-filter=R",
    "--name-status",
    "-z",
  }
  if not a.commit then
    vim.list_extend(args, { "-R", b.commit })
  else
    vim.list_extend(args, { a.commit, b.kind == "index" and "--cached" or b.commit })
  end
  for old, new in (command.run(repository, args) or ""):gmatch("R%d*%z(%Z+)%z(%Z+)%z") do
    if old == name or new == name then
      return old, new
    end
  end
end

---Fills in both sides, following a rename between them.
---@async
---@param call mcp.Call
---@param path string absolute
---@param a mcp.GitSide
---@param b mcp.GitSide
---@param max_bytes integer
function M.read_sides(call, path, a, b, max_bytes)
  path = paths.real(path)
  local repository = command.repository(path)
  local name = assert(paths.below(path, repository.root))
  for _, side in ipairs({ a, b }) do
    side.commit = side.kind == "commit" and M.resolve(repository, side.ref) or nil
    M.read_side(call, repository, side, name, max_bytes)
  end
  if not a.content and not b.content then
    errors.raise("NOT_FOUND", "%s is in neither %s nor %s. Check the path.", name, a.ref, b.ref)
  elseif not a.content or not b.content then
    local old, new = find_rename(repository, a, b, name)
    if old and new then
      M.read_side(call, repository, a, old, max_bytes)
      M.read_side(call, repository, b, new, max_bytes)
    end
  end
end

return M
