-- Keeps the review across restarts: one record per file, in a folder per project. A record's name starts with the
-- editor that owns it, and an editor takes over only the records of those that have ended.
local async = require("mcp_server.call.async")
local copies = require("mcp_server.review.store.copies")
local disk = require("mcp_server.files.disk")
local errors = require("mcp_server.errors")
local events = require("mcp_server.events")
local folder = require("mcp_server.review.store.folder")
local format = require("mcp_server.review.store.format")
local notify = require("mcp_server.user.notify")
local paths = require("mcp_server.files.paths")
local pending = require("mcp_server.review.pending")
local permissions = require("mcp_server.permissions")
local project = require("mcp_server.files.project")
local records = require("mcp_server.review.store.records")
local tracking = require("mcp_server.review.document")

local uv = vim.uv
local M = {}

local MAX_BYTES = 256 * 1024 * 1024
-- Changes that follow each other closely are written once.
local DELAY_MS = 100
-- An unchanged record is written again after this long, since its age decides when it is removed.
local RENEW_SECONDS = 3600

---What is stored of a document.
---@class mcp.Stored
---@field file string
---@field blobs table<string, true> names of the files beside it that it refers to
---@field bytes integer
---@field time integer
---@field contents? table from `records.contents`, if this editor wrote it

---@type table<mcp.Document, mcp.Stored?>
local stored = {}
---@type table<mcp.Document, true?>
local unwritten = {}
---By project folder: the callbacks that wait for it to be restored, or true once it is.
---@type table<string, function[]|true>
local restored = {}
local total_bytes, last_number = 0, 0
---@type integer? the autocommand that writes what is left when Neovim quits
local on_exit
---@type table<string, true?>
local warned = {}

---@param pid integer
---@return string? name that no other process has had; absent if the process has ended
local function owner_name(pid)
  if uv.kill(pid, 0) ~= 0 then
    return nil
  end
  -- A pid is used again, so on Linux the name also has the process's start time.
  local state, rest = (disk.read(("/proc/%d/stat"):format(pid)) or ""):match(".*%) (%a) (.*)")
  if state ~= "Z" then
    return ("%d_%s"):format(pid, rest and vim.split(rest, " ")[19] or 0)
  end
end

---@param place string a project's folder
---@return string path for a record of ours
local function new_file(place)
  last_number = last_number + 1
  return ("%s/%s-%d.json"):format(place, owner_name(uv.os_getpid()), last_number)
end

---@param key string
---@param message string
local function warn_once(key, message)
  if not warned[key] then
    warned[key] = true
    notify.warn(message)
  end
end

---@param document mcp.Document
local function remove(document)
  local entry = stored[document]
  if entry then
    uv.fs_unlink(entry.file)
    for name in pairs(entry.blobs) do
      uv.fs_unlink(vim.fs.dirname(entry.file) .. "/" .. name)
    end
    stored[document], document.is_stored, total_bytes = nil, nil, total_bytes - entry.bytes
  end
end

---Removes reviewed history, oldest first, until there is room.
---@param bytes integer
---@param keep mcp.Document
---@return boolean
local function make_room(bytes, keep)
  if total_bytes + bytes <= MAX_BYTES then
    return true
  end
  local reviewed = vim.tbl_filter(function(document)
    return document ~= keep and not pending.counts[document] and not document.notes
  end, vim.tbl_keys(stored))
  table.sort(reviewed, function(a, b)
    return stored[a].time < stored[b].time
  end)
  for _, document in ipairs(reviewed) do
    if total_bytes + bytes > MAX_BYTES then
      remove(document)
    end
  end
  return total_bytes + bytes <= MAX_BYTES
end

---@param document mcp.Document
local function write(document)
  local record, blobs = records.of_document(document)
  if not record or document.path == "" or not folder.is_enabled() or permissions.path_filter()(document.path) then
    return remove(document)
  end
  local entry = stored[document]
    or { file = new_file(folder.of_project(project.directory())), blobs = {}, bytes = 0, time = 0 }
  local contents = records.contents(document, record)
  if record.time - entry.time < RENEW_SECONDS and vim.deep_equal(contents, entry.contents) then
    return
  end
  local json, place = vim.json.encode(record), vim.fs.dirname(entry.file)
  local bytes = vim.iter(pairs(blobs)):fold(#json, function(sum, _, content)
    return sum + #content
  end)
  if not make_room(bytes - entry.bytes, document) then
    if pending.counts[document] then
      local message = "the stored review is full (%d MiB); review %s before you quit, or it is no longer pending"
      warn_once(document.path, message:format(MAX_BYTES / 2 ^ 20, paths.relative(document.path)))
    end
    return remove(document)
  end
  -- The record comes last, so that it never names a file that is not there.
  for name, content in pairs(blobs) do
    if not entry.blobs[name] then
      folder.write(place .. "/" .. name, content)
      entry.blobs[name] = true
    end
  end
  folder.write(entry.file, json)
  for name in pairs(entry.blobs) do
    if not blobs[name] then
      uv.fs_unlink(place .. "/" .. name)
      entry.blobs[name] = nil
    end
  end
  total_bytes, entry.bytes, entry.time = total_bytes + bytes - entry.bytes, bytes, record.time
  stored[document], document.is_stored, entry.contents = entry, true, contents
end

---@param document mcp.Document
local function write_or_warn(document)
  unwritten[document], document.stored_version = nil, document.version
  local ok, problem = pcall(write, document)
  if not ok then
    warn_once("write", "the review will not outlast this Neovim. " .. errors.without_remedy(problem))
  end
end

local function write_all_now()
  for document in pairs(pending.counts) do
    tracking.sync(document)
  end
  for document in pairs(unwritten) do
    write_or_warn(document)
  end
end

---@async
local function write_all()
  async.sleep(DELAY_MS)
  while next(unwritten) do
    write_or_warn((assert(next(unwritten))))
    async.give_way()
  end
end

events.on("document_counted", function(document)
  local has_record = document.saved or document.notes or document.is_stored or #document.operations > 0
  if document.version == document.stored_version or unwritten[document] or not has_record then
    return
  end
  if not next(unwritten) then
    async.spawn("store the review", write_all)
  end
  unwritten[document] = true
  on_exit = on_exit
    or vim.api.nvim_create_autocmd("VimLeavePre", {
      group = vim.api.nvim_create_augroup("mcp_server.store", {}),
      callback = write_all_now,
    })
end)

events.on("stopped", function()
  if on_exit and pending.is_empty() then
    write_all_now()
    vim.api.nvim_del_augroup_by_name("mcp_server.store")
    on_exit = nil
  end
end)

---@param file string a record whose editor has ended
---@param report table<string, string[]> gains the names of the files that the user must hear of
---@param reviewed? string[] gains the file instead, if nothing in it is pending
local function take_over(file, report, reviewed)
  local json, place = disk.read(file), vim.fs.dirname(file)
  if not json then
    return
  end
  local record, problem = format.decode(json)
  if not record then
    if problem == "newer" or uv.fs_rename(file, file .. ".damaged") then
      table.insert(report[problem], problem == "newer" and file or file .. ".damaged")
    end
    return
  end
  local name, has_pending, is_old =
    paths.relative(record.path), records.has_pending(record), folder.is_too_old(record.time)
  if reviewed and not has_pending then
    return table.insert(reviewed, file)
  end
  local document = records.document_for(record)
  if has_pending and not document then
    return table.insert(report.busy, name)
  end
  local entry = { file = new_file(place), blobs = {}, bytes = #json, time = record.time }
  -- Of two editors that start together, one fails here.
  if not uv.fs_rename(file, entry.file) then
    return
  end
  for _, operation in ipairs(record.operations) do
    if operation.remains then
      entry.blobs[operation.remains.file] = true
    end
  end
  local wanted = document and (has_pending or not is_old) and not permissions.path_filter()(record.path)
  document = wanted and document or tracking.new("")
  if wanted then
    records.restore(record, document, function(blob)
      local bytes = disk.read(place .. "/" .. blob)
      entry.bytes = entry.bytes + #(bytes or "")
      return bytes
    end)
  end
  stored[document], document.is_stored, total_bytes = entry, true, total_bytes + entry.bytes
  unwritten[document], document.stored_version = nil, document.version
  if not wanted or is_old then
    remove(document)
  end
  if wanted and is_old then
    table.insert(report.old, name)
  elseif
    wanted
    and not record.deleted
    and (document.missing or #document.state.hunks < #record.hunks)
    and has_pending
  then
    table.insert(report.changed, name)
    write_or_warn(document)
  end
end

local MESSAGES = {
  damaged = "a damaged part of the stored review was set aside: %s",
  newer = "a part of the stored review is from a newer version of the plugin, and is left alone: %s",
  busy = "another Neovim also left pending changes, which are kept for a later start: %s",
  changed = "changed since the review was stored, so some hunks are no longer pending: %s",
  old = "pending for longer than history_days, and no longer kept once you quit: %s",
}

---@async
---@param place string
local function restore_folder(place)
  local report, alive = vim.defaulttable(function()
    return {}
  end), {}
  -- A file takes only one record, so those with something pending go first.
  local reviewed = {}
  for _, name in ipairs(folder.list(place)) do
    local file, owner, pid = place .. "/" .. name, name:match("^((%d+)_%d+)%-%d+%.json$")
    if owner then
      alive[pid] = alive[pid] or owner_name(tonumber(pid) or 0) or ""
      if alive[pid] ~= owner then
        take_over(file, report, reviewed)
      end
    elseif name:find("%.damaged$") or name:find("%.partial$") then
      if folder.is_too_old((uv.fs_stat(file) or { mtime = { sec = os.time() } }).mtime.sec) then
        uv.fs_unlink(file)
      end
    end
    async.give_way()
  end
  for _, file in ipairs(reviewed) do
    take_over(file, report)
    async.give_way()
  end
  copies.remove_old()
  local lines = {}
  for kind, names in vim.spairs(report) do
    local more = #names > 3 and (" and %d more"):format(#names - 3) or ""
    lines[#lines + 1] = MESSAGES[kind]:format(table.concat(names, ", ", 1, math.min(#names, 3)) .. more)
  end
  if #lines > 0 then
    notify.warn(table.concat(lines, "; "))
  end
end

---Brings the project's stored review back, once, in the background. Emits `review_restored` if there was any.
---@param on_done? function runs at once if there is nothing to do
function M.restore(on_done)
  local place = folder.is_enabled() and folder.of_project(project.directory())
  if not place or restored[place] == true or not (restored[place] or uv.fs_stat(place)) then
    restored[place or ""] = true
    return on_done and on_done()
  elseif restored[place] then
    local waiting = restored[place] --[[@as function[] ]]
    waiting[#waiting + 1] = on_done
    return
  end
  local waiting = { on_done }
  restored[place] = waiting
  ---@async
  local task = async.spawn("restore the review", function()
    restore_folder(place)
  end)
  task:on_end(vim.schedule_wrap(function()
    restored[place] = true
    events.emit("review_restored")
    for _, callback in ipairs(waiting) do
      callback()
    end
  end))
end

return M
