-- Turns writes on disk into changes: it compares the written files with the snapshot, and tells the review.
local async = require("mcp_server.call.async")
local changes = require("mcp_server.review.changes")
local checkouts = require("mcp_server.turns.checkouts")
local disk_changes = require("mcp_server.review.disk_changes")
local documents = require("mcp_server.review.documents")
local events = require("mcp_server.events")
local moves = require("mcp_server.turns.moves")
local notify = require("mcp_server.user.notify")
local paths = require("mcp_server.files.paths")
local permissions = require("mcp_server.permissions")
local review_turns = require("mcp_server.review.turns")
local tool_runs = require("mcp_server.turns.tool_runs")
local versions = require("mcp_server.turns.versions")

local M = {}

---For how many files git is asked at once for their committed text.
local FILES_AT_ONCE = 50
---Past this much new text from one tool, its files are listed without their lines.
local MAX_SHOWN_BYTES = 64 * 1024 * 1024

---@class mcp.FileWrite
---@field path string
---@field from? string
---@field before? mcp.Version
---@field after? mcp.Version

---What is known about a set of writes, beyond each file.
---@class mcp.WriteContext
---@field ending? mcp.ToolRun
---@field checkouts? table<string, mcp.Checkout>
---@field blobs? table<string, string>
---@field moved_from? table<string, string> by new path

---The files that were recorded before their command had ended, because a buffer was about to read them.
---Only afterwards can the reflog say that it was a checkout.
---@type table<string, { before?: mcp.Version, changes: table<mcp.Change, true> }>
local early = {}

---@param version? mcp.Version
---@return string|boolean bytes false if there is no file; true if there is one, but its bytes are not kept
local function for_review(version)
  if not version then
    return false
  end
  return not version.link and version.bytes or true
end

---@param write mcp.FileWrite
---@return "edit"|"create"|"delete"|"move"
local function action_of(write)
  if write.from then
    return "move"
  elseif not write.before then
    return "create"
  end
  return write.after and "edit" or "delete"
end

---Emits `agent_wrote` for a file that has a buffer, so that the write is merged into unsaved work.
---@param run mcp.ToolRun
---@param anonymous? boolean
---@param write mcp.FileWrite
---@return mcp.Change?
local function tell_review(run, anonymous, write)
  local path, before, after = write.path, for_review(write.before), for_review(write.after)
  if type(after) == "string" then
    run.shown_bytes = run.shown_bytes + #after
    after = run.shown_bytes > MAX_SHOWN_BYTES or after
  end
  local mode = write.before and write.before.mode
  local item = { path = path, from = write.from, before = before, after = after, mode = mode }
  local key, turn = anonymous and "anonymous" or "own", run.turn
  local author = { client = turn.client, session = turn.session, tool = run.tool, turn = turn }
  if anonymous then
    author.client, author.anonymous = "unknown", true
  end
  local change = disk_changes.record(run.changes[key] or author, { item })
  if not change then
    return nil
  end
  run.changes[key] = change
  for _, other in ipairs(anonymous and tool_runs.list() or {}) do
    if other.turn ~= turn and other.kind == run.kind then
      review_turns.share(change, other.turn)
    end
  end
  run.files[path] = run.files[path] or { path = path, action = action_of(write) }
  local left = write.from and paths.buffer_of(write.from)
  if write.from and left and vim.bo[left].modified then
    run.files[path].left_unsaved = write.from
    local from, to = paths.relative(write.from), paths.relative(path)
    notify.warn(
      ("%s moved %s to %s. Your unsaved changes are still in the buffer %s"):format(change.client, from, to, from)
    )
  end
  if paths.buffer_of(path) then
    events.emit("agent_wrote", { path = path, before = before, after = after, change = change })
  end
  return change
end

---@param snapshot mcp.Snapshot
---@param path string
---@param run mcp.ToolRun
---@param context mcp.WriteContext
---@return mcp.FileWrite? write nil if the file is as it was, or as a checkout left it
local function compare(snapshot, path, run, context)
  local from = context.moved_from and context.moved_from[path]
  local before, after = snapshot:get(from or path, run.since), versions.read(path)
  if from then
    snapshot:put(from, nil)
  end
  if not from and versions.same(before, after) and (not after or after.stamp == snapshot:stamp(path)) then
    snapshot.written[path] = nil
  else
    snapshot:put(path, after)
  end
  local checkout, blobs = context.checkouts and context.checkouts[path], context.blobs or {}
  if checkout and checkout.reset and not checkouts.is_blob(after, checkout.new, blobs) then
    -- The reflog does not say whether a reset was hard, so the file may never have had the commit's text.
    checkout = nil
  end
  if checkout and checkouts.is_blob((early[path] or { before = before }).before, checkout.old, blobs) then
    for change in pairs(early[path] and early[path].changes or {}) do
      disk_changes.discard(change, path)
    end
    run.files[path] = nil
    if checkouts.is_blob(after, checkout.new, blobs) then
      documents.on_disk_changed(path)
      return nil
    end
    before = checkouts.version(checkout, blobs, after)
  end
  if from or not versions.same(before, after) then
    return { path = path, from = from, before = before, after = after }
  end
end

---@param snapshot mcp.Snapshot
---@param path string
---@param context mcp.WriteContext
---@return mcp.Change? change if the write is now part of one
---@return mcp.Version? before
local function record(snapshot, path, context)
  local run, anonymous, has_rival = tool_runs.writer_of(path, context.ending)
  if not run or permissions.path_filter()(path) or moves.is_from_elsewhere(snapshot, path, run) then
    snapshot:pass_over(path)
    documents.on_disk_changed(path)
    return nil
  end
  local write = compare(snapshot, path, run, context)
  if write then
    run.contested = run.contested or has_rival
    return tell_review(run, anonymous, write), write.before
  end
end

---Records a running tool's write to this file at once, if there is one, because the editor is about to read or
---write the file.
---@param snapshot mcp.Snapshot
---@param path string
function M.record_early(snapshot, path)
  local run = tool_runs.writer_of(path)
  if not run or not (run.paths or snapshot.written[path] or snapshot:has(path)) then
    return
  elseif not snapshot.written[path] and snapshot:stamp(path) == nil and not run.paths then
    -- It has not been copied yet, so nothing says that it was written.
    return
  elseif moves.is_from_elsewhere(snapshot, path, run) then
    -- Only the command's other writes can show that it came from within the project.
    return
  end
  local change, before = record(snapshot, path, {})
  if change then
    changes.notify(change)
  end
  if change and not run.paths then
    early[path] = early[path] or { before = before, changes = {} }
    early[path].changes[change] = true
  end
end

---@class mcp.CollectOptions
---@field paths? string[] only these files, whether or not the watcher has reported them
---@field ending? mcp.ToolRun
---@field went_on? fun(): number? when the agent stopped waiting for the hook, if it has. Later writes are left alone

---Whether the file was written after the hook that is being handled late.
---@param snapshot mcp.Snapshot
---@param path string
---@param options mcp.CollectOptions
---@return boolean
local function is_later(snapshot, path, options)
  local time = options.went_on and options.went_on()
  if not time then
    return false
  elseif options.ending then
    return versions.stat(path) ~= nil and versions.written_at(path) > time
  elseif versions.written_at(path) < time - versions.CLOCK_TICK_MS then
    return false
  end
  if (snapshot.written[path] or time) < time and not tool_runs.writer_of(path) then
    -- An earlier write lies between the copy and this one.
    snapshot:invalidate(path)
  end
  return true
end

---Copies the file that an edit tool is about to write, which needs neither the watcher nor a whole snapshot.
---@param snapshot mcp.Snapshot
---@param path string
---@param went_on fun(): number?
function M.prepare_edit(snapshot, path, went_on)
  if is_later(snapshot, path, { went_on = went_on }) then
    return
  end
  M.record_early(snapshot, path)
  local copy, present = snapshot:get(path, math.huge), versions.read(path)
  if not (copy and copy.bytes and versions.same(copy, present)) then
    snapshot:put(path, present)
    documents.on_disk_changed(path)
  end
end

---Gives each write so far to the tool that is running, or passes over it.
---@async
---@param snapshot mcp.Snapshot
---@param options mcp.CollectOptions
function M.collect(snapshot, options)
  if not options.paths then
    snapshot:sync()
  end
  local owned, since = {}, math.huge
  for _, path in ipairs(options.paths or vim.tbl_keys(vim.tbl_extend("keep", snapshot.written, early))) do
    local run = tool_runs.writer_of(path, options.ending)
    if not is_later(snapshot, path, options) then
      if run then
        owned[#owned + 1], since = path, math.min(since, run.since)
      else
        record(snapshot, path, {})
        early[path] = nil
      end
    end
    async.give_way()
  end
  table.sort(owned)
  local is_edit = options.ending and options.ending.kind == "edit"
  ---@type mcp.WriteContext
  local context = { ending = options.ending, checkouts = is_edit and {} or checkouts.find(owned, since) }
  owned = moves.pair(snapshot, owned, context)
  -- An error in one file must not keep the others out of the review, so it is raised last.
  local failure, grown = nil, {}
  for first = 1, #owned, FILES_AT_ONCE do
    local some, brought = vim.list_slice(owned, first, first + FILES_AT_ONCE - 1), {}
    for _, path in ipairs(some) do
      table.insert(brought, context.checkouts[path])
    end
    context.blobs = checkouts.read_blobs(brought)
    for _, path in ipairs(some) do
      local ok, result = pcall(record, snapshot, path, context)
      if not ok then
        failure = result
      elseif result then
        grown[result] = true
      end
      early[path] = nil
      async.give_way()
    end
  end
  for change in pairs(grown) do
    changes.notify(change)
  end
  if failure then
    error(failure, 0)
  end
end

function M.forget()
  early = {}
  checkouts.forget()
  moves.forget()
end

return M
