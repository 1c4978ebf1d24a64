-- Keeps the review across restarts: one record per file, in a folder per project. A record's name starts with the
-- editor that owns it, and an editor takes over only the records of those that have ended. This file reads them back.
local async = require("mcp_server.call.async")
local copies = require("mcp_server.review.store.copies")
local disk = require("mcp_server.files.disk")
local events = require("mcp_server.events")
local folder = require("mcp_server.review.store.folder")
local format = require("mcp_server.review.store.format")
local notify = require("mcp_server.user.notify")
local paths = require("mcp_server.files.paths")
local permissions = require("mcp_server.permissions")
local project = require("mcp_server.files.project")
local records = require("mcp_server.review.store.records")
local text = require("mcp_server.text")
local tracking = require("mcp_server.review.document")
local writer = require("mcp_server.review.store.writer")

local uv = vim.uv
local M = {}

---By project folder: the callbacks that wait for it to be restored, or true once it is.
---@type table<string, function[]|true>
local restored = {}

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
  local entry = { file = folder.new_record(place), blobs = {}, bytes = #json, time = record.time }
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
  writer.adopt(document, entry)
  if not wanted or is_old then
    writer.remove(document)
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
    writer.write_or_warn(document)
  end
end

local MESSAGES = {
  damaged = "a damaged part of the stored review was set aside: %s",
  newer = "a part of the stored review is from a newer version of the plugin, and is left alone: %s",
  busy = "another Neovim also left pending changes or notes, which are kept for a later start: %s",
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
      alive[pid] = alive[pid] or folder.owner_name(tonumber(pid) or 0) or ""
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
    lines[#lines + 1] = MESSAGES[kind]:format(text.first_few(names, 3))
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
