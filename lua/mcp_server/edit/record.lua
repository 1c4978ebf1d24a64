-- Tells the review what a transaction did.
local changes = require("mcp_server.review.changes")
local copies = require("mcp_server.review.store.copies")
local disk = require("mcp_server.files.disk")
local documents = require("mcp_server.review.documents")
local reload = require("mcp_server.buffer.reload")
local states = require("mcp_server.review.core.state")
local tracking = require("mcp_server.review.document")

local M = {}

---Keeps the files that a reject or an undo is about to remove, since `u` cannot bring those back.
---@param steps mcp.Step[]
---@return string[] paths of the copies
function M.keep_copies(steps)
  local kept = {}
  for _, step in ipairs(steps) do
    if step.reverts and (step.delete or step.overwrite) then
      local document = step.reverts[1].document
      if document.buf and document.lines and vim.bo[document.buf].modified then
        kept[#kept + 1] = copies.keep(step.path, table.concat(document.lines, "\n") .. "\n")
      end
      if vim.uv.fs_lstat(step.path) then
        kept[#kept + 1] = copies.keep(step.path, disk.must_read(step.path))
      end
    end
  end
  return kept
end

---@param steps mcp.Step[] that were applied
---@param change mcp.Change
---@param author? mcp.Call that of a client which knows the new text
function M.change(steps, change, author)
  for _, step in ipairs(steps) do
    local document, operation = step.document, step.operation
    if document then
      local revision = { cause = "change", change = change.id, deltas = step.deltas }
      operation = operation or { action = "edit", path = document.path, document = document }
      operation.unchanged = #step.edits == 0 or nil
      changes.add_file(change, operation, revision)
      tracking.commit(document, step.edits, states.revise(document.state, revision), author and author.session)
      if #step.edits > 0 then
        document.unsaved_by[change.session] = true
      end
    elseif operation then
      changes.add_file(change, operation)
      if operation.action == "move" then
        documents.move(operation.document, operation.path)
      else
        documents.delete(operation.document)
      end
    end
  end
  changes.announce(change)
  changes.notify(change)
end

---A buffer that is back at its file's text has nothing to save.
---@param document mcp.Document
local function clear_modified(document)
  local buf, lines = assert(document.buf), assert(document.lines)
  if document.path ~= "" and not vim.uv.fs_stat(document.path) then
    vim.bo[buf].modified = #lines > 1 or lines[1] ~= ""
  elseif reload.is_current(buf) and disk.matches(buf) then
    vim.bo[buf].modified, document.unsaved_by = false, {}
    tracking.mark_saved(document)
  end
end

---@param steps mcp.Step[] that were applied
---@param verdict "rejected"|"undone"
---@param call? mcp.Call absent if the user asked for it
function M.reversal(steps, verdict, call)
  for _, step in ipairs(steps) do
    for _, operation in ipairs(step.reverts or {}) do
      operation.verdict = verdict
      documents.touch(operation.document)
    end
    local document = step.document or step.reverts and step.reverts[1].document
    if step.document then
      tracking.commit(step.document, step.edits, assert(step.state))
      step.document.unsaved_by[call and call.session or tracking.VERDICT] = true
      if not step.options then
        clear_modified(step.document)
      end
    elseif document and step.delete then
      documents.delete(document)
      document.state = step.state or document.state
    elseif document then
      documents.move(document, step.move_to or assert(step.path))
    end
  end
end

return M
