-- What is done on the disk's side when a turn or a tool begins and ends. Each step runs in the queue.
local Rules = require("mcp_server.files.watch.ignore_rules")
local Snapshot = require("mcp_server.turns.snapshot")
local async = require("mcp_server.call.async")
local checkouts = require("mcp_server.turns.checkouts")
local disk_changes = require("mcp_server.review.disk_changes")
local documents = require("mcp_server.review.documents")
local editor_writes = require("mcp_server.turns.editor_writes")
local events = require("mcp_server.events")
local paths = require("mcp_server.files.paths")
local permissions = require("mcp_server.permissions")
local project = require("mcp_server.files.project")
local review_turns = require("mcp_server.review.turns")
local tool_runs = require("mcp_server.turns.tool_runs")
local writes = require("mcp_server.turns.writes")

local M = {}

---How long the agent waits for a step.
---@class mcp.StepTime
---@field from number epoch milliseconds at which it began to wait
---@field deadline number on the clock of `async.now`
---@field went_on fun(): number? epoch milliseconds at which it stopped waiting, once it has

---@param from number epoch milliseconds at which the agent began to wait
---@param wait_ms number
---@return mcp.StepTime
function M.time(from, wait_ms)
  return {
    from = from,
    deadline = async.now() + wait_ms,
    went_on = function()
      if async.wall_time() >= from + wait_ms then
        return from + wait_ms
      end
    end,
  }
end

---@type { directory: string, snapshot: mcp.Snapshot, rules: mcp.IgnoreRules, stop_following: function }?
local current

---The tools that were still running when their agent's last turn ended, by session and id.
---@type table<string, table<string, mcp.ToolRun?>?>
local overdue = {}

---Lets go of the snapshot, and of the tools that are running.
local function close()
  vim.tbl_map(tool_runs.remove, tool_runs.list())
  if current then
    current.stop_following()
    current.snapshot:close()
    writes.forget()
  end
  current, overdue = nil, {}
end

events.on("stopped", close)

---Emits `written_outside` when the watcher reports a write while a tool runs.
---@param path string
local function on_write(path)
  local snapshot = assert(current).snapshot
  editor_writes.check(snapshot, path)
  if not snapshot.written[path] then
    return
  elseif #tool_runs.list() > 0 then
    events.emit("written_outside")
  else
    documents.on_disk_changed(path)
  end
end

---@async
---@param directory string the editor's
---@return string root the top of its work tree, unless that holds the home folder or ignores the directory
local function root_of(directory)
  local top = vim.fs.root(directory, ".git")
  if not top or top == directory or paths.inside_any(paths.real(assert(vim.uv.os_homedir())), { top }) then
    return directory
  end
  return Rules.new(top):ignored({ directory })[directory] and directory or top
end

---The project's snapshot, which the first event begins. A tool that is running keeps the one that it began with.
---@async
---@param time mcp.StepTime
---@return mcp.Snapshot
local function snapshot(time)
  local directory = paths.real(project.directory())
  local root = current and current.directory == directory and current.snapshot.root or root_of(directory)
  if current and #tool_runs.list() == 0 and (current.snapshot.root ~= root or current.snapshot:is_nearly_full()) then
    close()
  end
  if not current then
    local new = Snapshot.new(root, time.from, on_write)
    current =
      { directory = directory, snapshot = new, rules = Rules.new(root), stop_following = editor_writes.follow(new) }
  elseif current.snapshot.root == root then
    current.directory = directory
  end
  return current.snapshot
end

---Brings the snapshot up to date while the model thinks.
---@async
---@param time mcp.StepTime
function M.begin_turn(time)
  local taken = snapshot(time)
  if taken.state ~= "listing" and #tool_runs.list() == 0 then
    writes.collect(taken, { went_on = time.went_on })
  end
end

---@async
---@param taken mcp.Snapshot
---@param named string[]
---@return table<string, true> paths those that can be changes: in the project, allowed and not ignored
local function reviewable(taken, named)
  local refusal, found, unlisted = permissions.path_filter(), {}, {}
  for _, name in ipairs(named) do
    local path = not refusal(name) and paths.real(name)
    if
      path
      and path ~= taken.root
      and paths.inside_any(path, { taken.root })
      and not path:find("/%.git/", #taken.root)
    then
      found[path] = true
      if not taken:has(path) then
        unlisted[#unlisted + 1] = path
      end
    end
  end
  for path in pairs(#unlisted > 0 and assert(current).rules:ignored(unlisted) or {}) do
    found[path] = nil
  end
  return found
end

---@async
---@param run mcp.ToolRun
---@param named string[]
---@param time mcp.StepTime
local function prepare_edit(run, named, time)
  local taken = snapshot(time)
  run.paths = reviewable(taken, named)
  for path in pairs(run.paths) do
    for _, earlier in ipairs(tool_runs.of_turn(run.turn)) do
      -- An agent does not edit one file twice at once, so the user has probably refused the earlier edit.
      earlier.doubtful = earlier.doubtful or earlier.paths and earlier.paths[path]
    end
    editor_writes.check(taken, path)
    writes.prepare_edit(taken, path, time.went_on)
  end
end

---@async
---@param time mcp.StepTime
local function prepare_command(time)
  local taken = snapshot(time)
  writes.collect(taken, { went_on = time.went_on })
  if not time.went_on() then
    checkouts.mark(taken.root)
  end
  taken:wait_for_copies(time.deadline)
end

---@param turn mcp.Turn
---@param id string
---@return mcp.ToolRun?
local function find_run(turn, id)
  return vim.iter(tool_runs.of_turn(turn)):find(function(run)
    return run.id == id
  end)
end

---@param turn mcp.Turn
---@param id string
---@return mcp.ToolRun? run from the turn before, which is then forgotten
local function take_overdue(turn, id)
  local runs = overdue[turn.session] or {}
  local run = runs[id]
  runs[id] = nil
  return run
end

---@async
---@param turn mcp.Turn
---@param tool { kind: "edit"|"shell"|"watch", name: string, id: string, paths?: string[] }
---@param time mcp.StepTime
function M.begin_tool(turn, tool, time)
  if find_run(turn, tool.id) then
    return
  end
  take_overdue(turn, tool.id)
  ---@type mcp.ToolRun
  local run = {
    turn = turn,
    kind = tool.kind,
    tool = tool.name,
    id = tool.id,
    since = 0,
    changes = {},
    files = {},
    shown_bytes = 0,
  }
  if tool.kind == "edit" then
    prepare_edit(run, tool.paths or {}, time)
  else
    prepare_command(time)
  end
  run.since, run.late = time.went_on() or async.wall_time(), time.went_on() ~= nil
  tool_runs.add(run)
end

---@async
---@param run mcp.ToolRun
---@param time mcp.StepTime
local function end_run(run, time)
  local taken = snapshot(time)
  local named = run.paths and vim.tbl_keys(run.paths)
  for _, path in ipairs(named or {}) do
    editor_writes.check(taken, path)
  end
  writes.collect(taken, { paths = named, ending = run, went_on = time.went_on })
  tool_runs.remove(run)
end

---The hook after a tool shows that it did run, so what was written while that was in doubt is its own.
---@param run mcp.ToolRun
local function confirm(run)
  local change = run.changes.anonymous
  run.doubtful = nil
  if change and not run.contested then
    disk_changes.attribute(change, run.turn.client)
    run.changes = { own = change }
  end
end

---@async
---@param turn mcp.Turn
---@param id string
---@param time mcp.StepTime
---@return mcp.WrittenFile[] files that it changed; none if its beginning was not heard of, or this end was already
function M.end_tool(turn, id, time)
  local run = find_run(turn, id) or take_overdue(turn, id)
  if not run then
    return {}
  elseif run.turn ~= turn then
    -- It has outlasted a prompt. What it has written since then is part of this turn.
    confirm(run)
    run.turn, run.changes = turn, {}
    tool_runs.add(run)
  end
  for _, earlier in ipairs(tool_runs.of_turn(turn)) do
    earlier.doubtful = earlier.doubtful or earlier.since < run.since
  end
  confirm(run)
  end_run(run, time)
  return vim.tbl_values(run.files)
end

---A tool without an end was refused or interrupted. What was written since it began is kept, but without an author.
---@async
---@param turn mcp.Turn
---@param time mcp.StepTime
function M.end_turn(turn, time)
  local runs, by_id = tool_runs.of_turn(turn), {}
  for _, run in ipairs(runs) do
    run.doubtful, by_id[run.id] = run.kind ~= "watch", run
  end
  overdue[turn.session] = next(by_id) and by_id
  for _, run in ipairs(runs) do
    end_run(run, time)
  end
end

---Follows `end_turn`, even if that has failed.
---@param turn mcp.Turn
function M.close_turn(turn)
  vim.tbl_map(tool_runs.remove, tool_runs.of_turn(turn))
  review_turns.finish(turn)
end

---Records the writes so far, without waiting for their tools to end.
---@async
function M.collect()
  if current and #tool_runs.list() > 0 then
    writes.collect(current.snapshot, {})
  end
end

return M
