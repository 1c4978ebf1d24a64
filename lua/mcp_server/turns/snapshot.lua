-- The project's files as they were before the latest writes, so that a shell command's changes can be shown and
-- undone. It is taken once, in the background. After that the watcher names the few files to copy again.
local Store = require("mcp_server.turns.byte_store")
local async = require("mcp_server.call.async")
local notify = require("mcp_server.user.notify")
local paths = require("mcp_server.files.paths")
local permissions = require("mcp_server.permissions")
local versions = require("mcp_server.turns.versions")
local watch = require("mcp_server.files.watch")

local MAX_FILES = 100000
local MAX_TOTAL_BYTES = 512 * 1024 * 1024
---Replaced copies stay in the store. Past this size it takes no more, and is begun anew between turns.
local MAX_STORE_BYTES = 2 * MAX_TOTAL_BYTES
---How long to wait for events where the system does not queue them at once, as on macOS.
local LATE_EVENTS_MS = 200

---@class mcp.Copy: mcp.Version
---@field offset? integer of its bytes in the store
---@field copied_at? number epoch milliseconds, if it was copied in the background

---@type mcp.Copy
local UNKNOWN = {}

---@alias mcp.SnapshotState
---| "listing" # the watcher has not listed the project yet
---| "kept"
---| "names_only" # the project is too large to copy: writes are seen, but the old bytes are not kept
---| "unwatched" # it is the home folder, or too large to watch: only files that a hook names are followed

---@class mcp.Snapshot
---@field root string
---@field state mcp.SnapshotState
---@field written table<string, number> the files that may differ from their copies, and when that was first seen
---@field private copies table<string, mcp.Copy|false> false for a file that is known not to exist
---@field private uncopied table<string, true>
---@field private saved table<string, { version?: mcp.Version }> what this editor wrote, until the watcher reports it
---@field private store mcp.ByteStore
---@field private subscription? mcp.Subscription
---@field private task? mcp.Task that lists or copies
local Snapshot = {}
Snapshot.__index = Snapshot

---@param root string
---@param since number epoch milliseconds from which files count as written
---@param on_write fun(path: string) hears of each write that the watcher reports
---@return mcp.Snapshot
function Snapshot.new(root, since, on_write)
  local self = { root = root, state = "listing", written = {}, copies = {}, uncopied = {}, saved = {} }
  self.store = Store.new()
  setmetatable(self, Snapshot)
  if paths.inside_any(paths.real(assert(vim.uv.os_homedir())), { root }) then
    self:limit("unwatched", "is or holds your home folder")
    return self
  end
  self.subscription = watch.subscribe({ root = root, scope = "project" }, function(events)
    for _, event in ipairs(events) do
      self:on_event(event)
      if self.written[event.path] then
        on_write(event.path)
      end
    end
  end)
  ---@async
  self.task = async.spawn("snapshot", function()
    self:list(since)
    self:copy()
  end)
  return self
end

---@private
---@param state "names_only"|"unwatched"
---@param reason string
function Snapshot:limit(state, reason)
  self.state = state
  local loss = state == "unwatched" and "is not in the review" or "is listed but cannot be undone"
  notify.warn(("No snapshot: %s %s. What an agent's shell command changes %s."):format(self.root, reason, loss))
end

---@private
---@param event mcp.WatchEvent
function Snapshot:on_event(event)
  local path, saved = event.path, self.saved[event.path]
  self.saved[path] = nil
  if saved and self.copies[path] == nil then
    self:put(path, saved.version)
  end
  if event.by_rule and event.type == "deleted" then
    self.copies[path], self.written[path], self.uncopied[path] = nil, nil, nil
  elseif event.by_rule then
    self:pass_over(path)
  elseif not (saved and versions.same(saved.version, versions.stat(path))) then
    self.written[path] = self.written[path] or async.wall_time()
    if self.state == "listing" and self.copies[path] == nil then
      self.copies[path] = UNKNOWN
    end
  end
end

---@async
---@private
---@param since number
function Snapshot:list(since)
  local problem = self.subscription:sync()
  if problem and problem.code ~= "unwatched" then
    return self:limit("unwatched", "has too many files to watch")
  end
  local files, total = self.subscription:files(), 0
  for _, path in ipairs(files) do
    local version = versions.stat(path) or { size = 0, changed_at = 0 }
    if self.copies[path] == nil then
      self.copies[path], self.uncopied[path] = UNKNOWN, true
      -- A busy editor hears of a tool only after it has written.
      if version.changed_at >= since - versions.CLOCK_TICK_MS then
        self.written[path] = async.wall_time()
      end
    end
    if version.size <= versions.MAX_BYTES then
      total = total + version.size
    end
    async.give_way()
  end
  if #files > MAX_FILES then
    self:limit("names_only", ("has over %d files"):format(MAX_FILES))
  elseif total > MAX_TOTAL_BYTES then
    self:limit("names_only", ("has over %d MiB of files"):format(MAX_TOTAL_BYTES / 1024 / 1024))
  else
    self.state = "kept"
  end
end

---@async
---@private
function Snapshot:copy()
  while next(self.uncopied) do
    local refusal = permissions.path_filter()
    for _, path in ipairs(vim.tbl_keys(self.uncopied)) do
      if self.uncopied[path] and not self.written[path] then
        local read = self.state == "kept" and not refusal(path) and versions.read or versions.stat
        self:put(path, read(path) or UNKNOWN)
        self.copies[path].copied_at = async.wall_time()
      end
      self.uncopied[path] = nil
      async.give_way()
    end
  end
end

---Returns once `written` holds every write that ended before now.
---@async
function Snapshot:sync()
  async.wait_until(function()
    return self.state ~= "listing" or self.task.ended
  end)
  local earlier = vim.tbl_extend("keep", self.saved, {})
  if self.state ~= "unwatched" and self.subscription:sync() then
    async.sleep(LATE_EVENTS_MS)
    self.subscription:sync()
  end
  -- What the watcher has not reported by now is an ignored file.
  for path, saved in pairs(earlier) do
    if self.saved[path] == saved then
      self.saved[path] = nil
    end
  end
end

---@async
---@param deadline number on the clock of `async.now`
function Snapshot:wait_for_copies(deadline)
  if self.task and not self.task.ended then
    async.await(function(resume)
      self.task:on_end(resume)
    end, deadline - async.now())
  end
end

---@param path string
---@return boolean whether the watcher has listed the file, which means that git does not ignore it
function Snapshot:has(path)
  return (self.state == "kept" or self.state == "names_only") and self.copies[path] and true or false
end

---@param path string
---@return mcp.Version copy without its bytes; empty if there is none
function Snapshot:stat(path)
  return self.copies[path] or UNKNOWN
end

---@param path string
---@return string? stamp of the file's copy
function Snapshot:stamp(path)
  return self:stat(path).stamp
end

---@param path string
---@param since number epoch milliseconds from which the writer was at work
---@return mcp.Version? version from before its writes
function Snapshot:get(path, since)
  local copy = self.copies[path]
  if copy == nil and (self.state == "listing" or self.state == "unwatched") then
    return {}
  elseif not copy then
    return nil
  elseif (copy.copied_at or 0) > since and (copy.changed_at or since) >= since - versions.CLOCK_TICK_MS then
    -- The write came before the copy.
    return {}
  end
  local version = vim.tbl_extend("keep", copy, {})
  if copy.offset then
    version.bytes = self.store:read(copy.offset, copy.size)
  end
  return version
end

---Takes this for what the disk has now.
---@param path string
---@param version? mcp.Version
function Snapshot:put(path, version)
  self.written[path], self.uncopied[path] = nil, nil
  if not version then
    self.copies[path] = false
    return
  end
  ---@type mcp.Copy
  local copy = { link = version.link, mode = version.mode, stamp = version.stamp, changed_at = version.changed_at }
  copy.inode, copy.born_at = version.inode, version.born_at
  copy.size = version.bytes and #version.bytes or version.size
  if version.bytes and self.store.size < MAX_STORE_BYTES then
    copy.offset = self.store:append(version.bytes)
  end
  self.copies[path] = copy
end

---For a write by this editor. A new file is copied only once the watcher has shown that git does not ignore it.
---@param path string
function Snapshot:on_saved(path)
  local read = permissions.path_filter()(path) and versions.stat or versions.read
  local version = read(path)
  if self.state ~= "unwatched" then
    self.saved[path] = { version = version }
  end
  if self.copies[path] ~= nil or self.written[path] then
    self:put(path, version)
  end
end

---Forgets the file's old bytes, which are known to be out of date.
---@param path string
function Snapshot:invalidate(path)
  self.copies[path] = UNKNOWN
end

---For a write that is nobody's change: the file is copied again in the background.
---@param path string
function Snapshot:pass_over(path)
  if not versions.stat(path) then
    self.copies[path], self.written[path], self.uncopied[path] = nil, nil, nil
    return
  end
  self.copies[path], self.written[path], self.uncopied[path] = UNKNOWN, nil, true
  if not self.task or self.task.ended then
    ---@async
    self.task = async.spawn("snapshot", function()
      self:copy()
    end)
  end
end

---@return boolean whether so much was copied again that a new snapshot should take this one's place
function Snapshot:is_nearly_full()
  return self.store.size > MAX_STORE_BYTES * 3 / 4
end

function Snapshot:close()
  if self.task then
    self.task:cancel()
  end
  if self.subscription then
    self.subscription:close()
  end
  self.store:close()
end

return Snapshot
