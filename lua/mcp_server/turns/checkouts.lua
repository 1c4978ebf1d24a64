-- Tells the committed text that a checkout, pull, merge, rebase or reset has brought from an agent's own work.
-- The reflog says how HEAD has moved. Git only reads for this, and runs no hook or filter.
local async = require("mcp_server.call.async")
local batch_output = require("mcp_server.git.batch_output")
local process = require("mcp_server.call.process")
local versions = require("mcp_server.turns.versions")

local M = {}

local MAX_ENTRIES = 200
local LINK_MODE = "120000"

---A file that differs between the commits that HEAD has moved between.
---@class mcp.Checkout
---@field repository string
---@field old? string the blob that it had; absent if it did not exist
---@field new? string
---@field link? boolean the new one is a symlink
---@field reset? boolean a reset moved HEAD, which may have left the file alone

---The reflog's newest entries when it was last read, by repository.
---@type table<string, string[]>
local seen = {}

---@async
---@param repository string
---@param args string[]
---@param stdin? string[]
---@return string stdout empty if git is missing or fails, and then every write counts as a change
local function git(repository, args, stdin)
  ---@async
  local ok, result = async.attempt(function()
    return process.git(args, { cwd = repository, stdin = stdin, env = { GIT_NO_LAZY_FETCH = "1" } })
  end)
  return ok and result.code == 0 and result.stdout or ""
end

---@param folder string
---@param known table<string, string|false> answers for other folders
---@return string|false repository the top of its work tree
local function repository_of(folder, known)
  if known[folder] == nil then
    local parent = vim.fs.dirname(folder)
    known[folder] = vim.uv.fs_lstat(folder .. "/.git") and folder or parent ~= folder and repository_of(parent, known)
  end
  return known[folder]
end

---@async
---@param repository string
---@return string[] entries newest first
---@return integer count of those that were not there the last time
local function read_reflog(repository)
  local args = { "log", "-g", "--no-show-signature", "--date=unix", "--format=%H %gd %gs", "-n", MAX_ENTRIES, "HEAD" }
  local entries = vim.split(git(repository, vim.tbl_map(tostring, args)), "\n", { trimempty = true })
  local before, count = seen[repository] or {}, 0
  seen[repository] = entries
  local function is_old(first)
    local length = math.min(#entries - first + 1, #before)
    return length > 0
      and vim.deep_equal(vim.list_slice(entries, first, first + length - 1), vim.list_slice(before, 1, length))
  end
  while count < #entries and not is_old(count + 1) do
    count = count + 1
  end
  return entries, count
end

---Notes where HEAD is, so that earlier moves are not taken for the next command's. The reflog's own times are only
---to the second.
---@async
---@param folder string
function M.mark(folder)
  local repository = repository_of(folder, {})
  if repository then
    read_reflog(repository)
  end
end

---@async
---@param repository string
---@param since number epoch milliseconds
---@return { from: string, to: string, is_commit: boolean, reset?: boolean }[] moves oldest first, like ones joined
local function new_moves(repository, since)
  local entries, count = read_reflog(repository)
  local moves = {}
  for index = math.min(count, #entries - 1), 1, -1 do
    local commit, seconds, action = entries[index]:match("^(%x+) %S-@{(%d+)} ?(.*)$")
    if commit and tonumber(seconds) >= math.floor(since / 1000) then
      local is_commit, last = vim.startswith(action, "commit"), moves[#moves]
      local from = entries[index + 1]:match("^%x+")
      if last and last.is_commit == is_commit then
        last.to = commit
      else
        moves[#moves + 1] = { from = from, to = commit, is_commit = is_commit }
      end
      if from ~= commit and vim.startswith(action, "reset:") then
        moves[#moves].reset = true
      end
    end
  end
  return moves
end

---@param id string
---@return string?
local function unless_zero(id)
  if id:find("[^0]") then
    return id
  end
end

---@async
---@param repository string
---@param since number
---@param found table<string, mcp.Checkout>
local function add_checkouts(repository, since, found)
  local files = {}
  for _, move in ipairs(new_moves(repository, since)) do
    local raw = git(repository, { "diff-tree", "-r", "-z", "--no-renames", move.from, move.to })
    for mode, old, new, name in raw:gmatch(":%d+ (%d+) (%x+) (%x+) %a%z(%Z+)%z") do
      local path = repository .. "/" .. name
      files[path] = files[path] or { repository = repository, old = unless_zero(old) }
      -- What a command commits is its own work.
      if not move.is_commit then
        files[path].new, files[path].link = unless_zero(new), mode == LINK_MODE
        files[path].reset = files[path].reset or move.reset
        found[path] = files[path]
      end
      async.give_way()
    end
  end
end

---What the moves of HEAD since the last look have done, in the repositories that hold these files.
---@async
---@param paths string[]
---@param since number epoch milliseconds
---@return table<string, mcp.Checkout> by path
function M.find(paths, since)
  local found, known, asked = {}, {}, {}
  for _, path in ipairs(paths) do
    local repository = repository_of(vim.fs.dirname(path), known)
    if repository and not asked[repository] then
      asked[repository] = true
      add_checkouts(repository, since, found)
    end
    async.give_way()
  end
  return found
end

---@async
---@param checkouts mcp.Checkout[]
---@return table<string, string> bytes by blob id, of those that are not too large
function M.read_blobs(checkouts)
  local wanted, blobs = {}, {}
  for _, checkout in ipairs(checkouts) do
    wanted[checkout.repository] = wanted[checkout.repository] or {}
    table.insert(wanted[checkout.repository], checkout.old)
    table.insert(wanted[checkout.repository], checkout.new)
  end
  for repository, ids in pairs(wanted) do
    local small = {}
    for id, size in git(repository, { "cat-file", "--batch-check" }, ids):gmatch("(%x+) blob (%d+)\n") do
      if tonumber(size) <= versions.MAX_BYTES then
        small[#small + 1] = id
      end
    end
    for index, bytes in ipairs(batch_output.parse(git(repository, { "cat-file", "--batch" }, small))) do
      blobs[small[index]] = bytes or nil
    end
  end
  return blobs
end

---Whether the file is the blob as git checks it out. Where either is too large to read, it is taken to be.
---@param version? mcp.Version
---@param id? string
---@param blobs table<string, string>
---@return boolean
function M.is_blob(version, id, blobs)
  if not version or not id then
    return not version and not id
  end
  local blob = blobs[id]
  if not blob or not version.bytes or version.bytes == blob then
    return true
  end
  local size_in_lfs = blob:match("^version https://git%-lfs.-\nsize (%d+)\n")
  return tonumber(size_in_lfs or "") == #version.bytes or version.bytes:gsub("\r\n", "\n") == blob
end

---The version that the checkout left, for a file that was written again after it.
---@param checkout mcp.Checkout
---@param blobs table<string, string>
---@param later? mcp.Version whose line ends and permissions it is given
---@return mcp.Version?
function M.version(checkout, blobs, later)
  if not checkout.new then
    return nil
  end
  local bytes = blobs[checkout.new]
  if bytes and later and later.bytes and later.bytes:find("\r\n", 1, true) and not bytes:find("[\r%z]") then
    bytes = bytes:gsub("\n", "\r\n")
  end
  return { bytes = bytes, link = checkout.link, mode = later and later.mode }
end

function M.forget()
  seen = {}
end

return M
