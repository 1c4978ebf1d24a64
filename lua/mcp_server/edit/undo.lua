-- Taking agents' work back: a whole change, or the hunks that the user rejects.
local disk = require("mcp_server.files.disk")
local documents = require("mcp_server.review.documents")
local errors = require("mcp_server.errors")
local hidden = require("mcp_server.buffer.hidden")
local hunks = require("mcp_server.review.hunks")
local journal = require("mcp_server.review.journal")
local paths = require("mcp_server.files.paths")
local rejection_notices = require("mcp_server.review.rejection_notices")
local reload = require("mcp_server.buffer.reload")
local resolver = require("mcp_server.buffer.resolver")
local transaction = require("mcp_server.edit.transaction")

local api = vim.api
local M = {}

---@param change mcp.Change
---@return mcp.ChangedFile[] files that still hold some of its work
local function files_to_undo(change)
  return vim.tbl_filter(function(file)
    if file.action == "edit" then
      return vim.iter(file.hunks):any(hunks.is_applied)
    end
    local gone = file.action == "create"
      and file.document
      and not file.document.attached
      and not vim.uv.fs_stat(file.path)
    return change.verdict ~= "undone" and not gone
  end, change.files)
end

---The newest change that still has something to undo.
---@param session? string only this client's
---@return mcp.Change?
function M.last_undoable(session)
  journal.documents()
  return vim.iter(journal.list()):find(function(change)
    return (not session or change.session == session)
      and vim.iter(files_to_undo(change)):any(function(file)
        return not file.document or file.document.attached or vim.uv.fs_stat(file.document.path) ~= nil
      end)
  end)
end

---Loads the buffer of a changed file, as new as the disk.
---@async
---@param call mcp.Call? absent when the user acts
---@param change mcp.Change
---@param document mcp.Document
local function open(call, change, document)
  local buf = document.buf
  if not document.attached then
    if document.path == "" or not (vim.uv.fs_stat(document.path) or paths.buffer_of(document.path) == buf) then
      errors.raise("CONFLICT", "A file of change %d is gone: %s. Nothing was undone.", change.id, document.path)
    end
    buf = call and resolver.file(call, document.path) or hidden.load(document.path)
  elseif call then
    resolver.prepare(call, buf)
  elseif document.path ~= "" then
    reload.buffer(buf)
  end
  if documents.get(buf) ~= document then
    errors.raise("CONFLICT", "%s was closed too long ago to undo change %d in it.", document.path, change.id)
  end
end

---@param change mcp.Change
---@param file mcp.ChangedFile
---@return mcp.FilePlan?
local function reverse_text(change, file)
  local document = documents.get(assert(file.document).buf)
  local applied = vim.tbl_filter(hunks.is_applied, file.hunks)
  local overlap = hunks.overlap(document.weave, applied)
  if overlap then
    errors.raise(
      "CONFLICT",
      "Later work overlaps change %d at %s:%d. Nothing was undone. %s",
      change.id,
      paths.display_name(document.buf),
      overlap.line,
      overlap.change and ("Undo change %d first."):format(overlap.change.id) or "Edit those lines instead."
    )
  end
  return #applied > 0 and { buf = document.buf, reversal = hunks.reversal(document.weave, applied, "undone") } or nil
end

---@param change mcp.Change
---@param file mcp.ChangedFile
---@param text? mcp.FilePlan
---@return mcp.FilePlan
local function reverse_creation(change, file, text)
  local document = assert(file.document)
  local edits = text and text.reversal and text.reversal.edits or {}
  local whole = #edits == 1 and edits[1].first == 0 and edits[1].last == document.count
  local empty = document.count == 1 and api.nvim_buf_get_lines(document.buf, 0, 1, true)[1] == ""
  if not (whole or empty) or document.path ~= file.path or reload.buffer(document.buf) == "conflict" then
    errors.raise("CONFLICT", "%s holds later work, so change %d cannot remove it.", document.path, change.id)
  end
  return { path = file.path, delete = true, discard = true, folders = file.folders }
end

---@async
---@param call mcp.Call?
---@param change mcp.Change
---@return mcp.FilePlan[]
local function plan_undo(call, change)
  local files = files_to_undo(change)
  for _, file in ipairs(files) do
    if file.document then
      open(call, change, file.document)
    end
  end
  local plan = {}
  for _, file in ipairs(files) do
    local text = file.document and reverse_text(change, file)
    plan[#plan + 1] = text
    if file.action == "create" then
      plan[#plan + 1] = reverse_creation(change, file, text)
    elseif file.action == "move" then
      plan[#plan + 1] = { path = file.path, move_to = file.from, folders = file.folders }
    elseif file.action == "delete" then
      plan[#plan + 1] = { path = file.path, restore = file.remains }
    end
  end
  return plan
end

---Whether undoing must save: imports that follow a move have to be on disk with it.
---@param change mcp.Change
---@return boolean
function M.moves_files(change)
  return vim.iter(change.files):any(function(file)
    return file.action == "move"
  end)
end

---The plan that undoes a change, for a transaction with `undoes` set.
---@async
---@param call mcp.Call? absent when the user acts
---@param change mcp.Change
---@return mcp.FilePlan[]
function M.plan(call, change)
  journal.documents()
  local plan = plan_undo(call, change)
  if #plan == 0 then
    errors.raise("CONFLICT", "Change %d has nothing left to undo: it is %s.", change.id, journal.state(change))
  end
  return plan
end

---Whether a file of the change was written since it went in.
---@param change mcp.Change
---@param document? mcp.Document only this file
---@return boolean
function M.is_on_disk(change, document)
  return vim.iter(change.files):any(function(file)
    return file.document ~= nil
      and file.document == (document or file.document)
      and file.stamp ~= disk.stamp(file.document.path)
  end)
end

---The user undoes a change. Its agent hears of it with its next result for each buffer.
---@async
---@param change mcp.Change
---@return mcp.Outcome
function M.undo_for_user(change)
  local outcome = transaction.run(nil, M.plan(nil, change), { undoes = change, save = M.moves_files(change) })
  for _, file in ipairs(change.files) do
    if file.document then
      rejection_notices.add(file.document, change.session, ("The user undid change %d."):format(change.id))
    end
  end
  return outcome
end

---Rejects the blocks that hold only agents' text, as one undo step. The others stay as they are.
---@param document mcp.Document
---@param blocks mcp.Block[]
---@return integer rejected
---@return boolean still_on_disk whether rejected text had been saved
function M.reject(document, blocks)
  local list, rejected = {}, {}
  for _, block in ipairs(blocks) do
    if not hunks.overlap(document.weave, block.hunks) then
      vim.list_extend(list, block.hunks)
      rejected[#rejected + 1] = block
    end
  end
  if #list == 0 then
    return 0, false
  end
  local saved = vim.iter(list):any(function(hunk)
    return M.is_on_disk(hunk.change, document)
  end)
  transaction.run(nil, { { buf = document.buf, reversal = hunks.reversal(document.weave, list, "rejected") } }, {})
  for _, block in ipairs(rejected) do
    local told = {}
    for _, hunk in ipairs(block.hunks) do
      local change = hunk.change
      if not told[change] then
        told[change] = true
        local notice = "The user rejected a hunk of change %d, at %s:%d. Do not redo it unless asked."
        rejection_notices.add(document, change.session, notice:format(change.id, document.path, block.first + 1))
      end
    end
  end
  return #rejected, saved and vim.bo[document.buf].modified
end

return M
