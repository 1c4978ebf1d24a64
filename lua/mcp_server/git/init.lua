-- A file's text at two points in git's history.
local disk = require("mcp_server.files.disk")
local errors = require("mcp_server.errors")
local paths = require("mcp_server.files.paths")
local permissions = require("mcp_server.permissions")
local process = require("mcp_server.call.process")

local M = {}

local TIMEOUT_MS = 15000

M.INDEX = "index"
M.WORKING_TREE = "working tree"

---@async
---@param cwd string
---@param args string[]
---@return string? stdout nil if git failed
---@return string stderr
local function git(cwd, args)
  local result = process.git({ "--literal-pathspecs", unpack(args) }, { cwd = cwd, timeout_ms = TIMEOUT_MS })
  if result.stopped then
    errors.raise("TIMEOUT", "git %s took over %d s. Try again.", args[1], TIMEOUT_MS / 1000)
  end
  return result.code == 0 and result.stdout or nil, result.stderr
end

---@async
---@param path string with symlinks resolved
---@return string root
local function find_root(path)
  if vim.fn.executable("git") == 0 then
    errors.raise("EDITOR_ERROR", "git is not on Neovim's PATH. Ask the user to install it.")
  end
  local folder = vim.iter(vim.fs.parents(path)):find(function(parent)
    return vim.fn.isdirectory(parent) == 1
  end)
  local root, problem = git(folder, { "rev-parse", "--show-toplevel" })
  if not root then
    errors.raise("NOT_FOUND", "%s is not in a git work tree (%s). Use show_diff.", path, problem:match("[^\n]*"))
  end
  return (assert(root):gsub("\n$", ""))
end

---@async
---@param root string
---@param ref string
---@return string commit
local function resolve(root, ref)
  if ref:find("^%-") or ref:find("%z") then
    errors.raise("INVALID_ARGUMENT", "%q is not a ref: it must not start with -. Give a branch, tag or commit.", ref)
  end
  local branch = ref:match("^(.+)%.%.%.$")
  local commit = git(root, { "rev-parse", "--verify", "--quiet", (branch or ref) .. "^{commit}" })
  if commit and branch then
    commit = git(root, { "merge-base", vim.trim(commit), "HEAD" })
  end
  if not commit or not commit:match("^%x+\n$") then
    errors.raise("NOT_FOUND", "git knows no commit %q in %s. Give a branch, tag or commit.", ref, root)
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
---@param root string
---@param side mcp.GitSide
---@param name string
---@param max_bytes integer
local function read_side(root, side, name, max_bytes)
  side.name, side.path = name, root .. "/" .. name
  permissions.check_path(side.path)
  if side.kind == "disk" then
    if vim.uv.fs_stat(side.path) then
      disk.check_loadable(side.path, max_bytes)
      side.content = disk.read(side.path)
    end
    return
  end
  local object = (side.commit or ":0") .. ":" .. name
  local size = tonumber(git(root, { "cat-file", "-s", object }) or "")
  if not size then
    return
  elseif size > max_bytes then
    errors.raise("TOO_LARGE", "%s@%s has %d bytes, and a diff takes 5 MiB a side. Use git diff.", name, side.ref, size)
  end
  side.content = git(root, { "cat-file", "blob", object })
  if not side.content or disk.looks_binary(side.content) then
    errors.raise("INVALID_ARGUMENT", "%s@%s is a folder or a binary file. Give a text file.", name, side.ref)
  end
end

---@async
---@param root string
---@param a mcp.GitSide
---@param b mcp.GitSide
---@param name string either name of the file
---@return string? old
---@return string? new
local function find_rename(root, a, b, name)
  local args = { "diff", "--no-ext-diff", "--no-textconv", "-M", "--diff-filter=R", "--name-status", "-z" }
  if not a.commit then
    vim.list_extend(args, { "-R", b.commit })
  else
    vim.list_extend(args, { a.commit, b.kind == "index" and "--cached" or b.commit })
  end
  for old, new in (git(root, args) or ""):gmatch("R%d*%z(%Z+)%z(%Z+)%z") do
    if old == name or new == name then
      return old, new
    end
  end
end

---Fills in both sides, following a rename between them.
---@async
---@param _ mcp.Call
---@param path string absolute
---@param a mcp.GitSide
---@param b mcp.GitSide
---@param max_bytes integer
function M.read_sides(_, path, a, b, max_bytes)
  path = paths.real(path)
  if vim.fn.isdirectory(path) == 1 then
    errors.raise("INVALID_ARGUMENT", "%s is a directory. Give one file.", path)
  end
  local root = find_root(path)
  local name = path:sub(#root + 2)
  for _, side in ipairs({ a, b }) do
    side.commit = side.kind == "commit" and resolve(root, side.ref) or nil
    read_side(root, side, name, max_bytes)
  end
  if not a.content and not b.content then
    errors.raise("NOT_FOUND", "%s is in neither %s nor %s. Check the path.", name, a.ref, b.ref)
  elseif not a.content or not b.content then
    local old, new = find_rename(root, a, b, name)
    if old and new then
      read_side(root, a, old, max_bytes)
      read_side(root, b, new, max_bytes)
    end
  end
end

return M
