-- Tells a file that was moved from one that was made.
local async = require("mcp_server.call.async")
local permissions = require("mcp_server.permissions")
local tool_runs = require("mcp_server.turns.tool_runs")
local versions = require("mcp_server.turns.versions")

local M = {}

---The birth times of the project's files that have left their paths, by inode.
---@type table<integer, number?>
local departed = {}

---Pairs each new file with the deleted one whose inode, size and time it has, and leaves the deleted one out.
---@async
---@param snapshot mcp.Snapshot
---@param list string[]
---@param context mcp.WriteContext
---@return string[]
function M.pair(snapshot, list, context)
  local refusal, deleted, created, paired = permissions.path_filter(), {}, {}, {}
  for _, path in ipairs(list) do
    local copy, new = snapshot:stat(path), versions.stat(path)
    local old = copy.stamp
    if copy.inode and copy.inode ~= (new and new.inode) and not refusal(path) then
      departed[copy.inode] = copy.born_at
    end
    if old and not new and not context.checkouts[path] and not refusal(path) then
      deleted[old] = path
    elseif new and not snapshot:has(path) and not context.checkouts[path] and not refusal(path) then
      created[new.stamp] = path
    end
    async.give_way()
  end
  context.moved_from = {}
  for stamp, path in pairs(created) do
    local from = deleted[stamp]
    if from and tool_runs.writer_of(from, context.ending) == tool_runs.writer_of(path, context.ending) then
      context.moved_from[path], paired[from] = from, true
    end
  end
  return vim.tbl_filter(function(path)
    return not paired[path]
  end, list)
end

---Whether a new file is older than the command, and was not in the project. It then comes from a path that is denied,
---ignored or outside. Its text may be secret, and to undo its creation would remove the only copy.
---@param snapshot mcp.Snapshot
---@param path string
---@param run mcp.ToolRun
---@return boolean
function M.is_from_elsewhere(snapshot, path, run)
  local file = not run.paths and not snapshot:has(path) and not snapshot:get(path, run.since) and versions.stat(path)
  if not file or departed[file.inode] == file.born_at then
    return false
  end
  local began = run.since - versions.CLOCK_TICK_MS
  -- When hooks are handled late, a file that an earlier command made and this one wrote again is old too.
  local stat = run.late and vim.uv.fs_lstat(path)
  return file.born_at < began and not (stat and stat.mtime.sec >= math.floor(began / 1000))
end

function M.forget()
  departed = {}
end

return M
