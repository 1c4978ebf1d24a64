-- Writes each document's record soon after it changes, and keeps all of them within a limit of size.
local async = require("mcp_server.call.async")
local errors = require("mcp_server.errors")
local events = require("mcp_server.events")
local folder = require("mcp_server.review.store.folder")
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
local total_bytes = 0
---@type integer? the autocommand that writes what is left when Neovim quits
local on_exit
---@type table<string, true?>
local warned = {}

---@param key string
---@param message string
local function warn_once(key, message)
  if not warned[key] then
    warned[key] = true
    notify.warn(message)
  end
end

---@param document mcp.Document
function M.remove(document)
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
      M.remove(document)
    end
  end
  return total_bytes + bytes <= MAX_BYTES
end

---@param document mcp.Document
local function write(document)
  local record, blobs = records.of_document(document)
  if not record or document.path == "" or not folder.is_enabled() or permissions.path_filter()(document.path) then
    return M.remove(document)
  end
  local entry = stored[document]
    or { file = folder.new_record(folder.of_project(project.directory())), blobs = {}, bytes = 0, time = 0 }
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
    return M.remove(document)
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
function M.write_or_warn(document)
  unwritten[document], document.stored_version = nil, document.version
  local ok, problem = pcall(write, document)
  if not ok then
    warn_once("write", "the review will not outlast this Neovim. " .. errors.without_remedy(problem))
  end
end

---Takes charge of a record that is on disk already, as the stored form of this document.
---@param document mcp.Document
---@param entry mcp.Stored
function M.adopt(document, entry)
  stored[document], document.is_stored, total_bytes = entry, true, total_bytes + entry.bytes
  unwritten[document], document.stored_version = nil, document.version
end

local function write_all_now()
  for document in pairs(pending.counts) do
    tracking.sync(document)
  end
  for document in pairs(unwritten) do
    M.write_or_warn(document)
  end
end

---@async
local function write_all()
  async.sleep(DELAY_MS)
  while next(unwritten) do
    M.write_or_warn((assert(next(unwritten))))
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

return M
