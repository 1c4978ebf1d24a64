-- The one way to change files: check everything, apply all or nothing, record in the journal, then save.
-- It never yields, so the user cannot type between its steps.
local apply = require("mcp_server.edit.apply")
local checks = require("mcp_server.edit.checks")
local disk = require("mcp_server.files.disk")
local documents = require("mcp_server.review.documents")
local errors = require("mcp_server.errors")
local file_operations = require("mcp_server.buffer.file_operations")
local hidden = require("mcp_server.buffer.hidden")
local journal = require("mcp_server.review.journal")
local paths = require("mcp_server.files.paths")
local reload = require("mcp_server.buffer.reload")
local save = require("mcp_server.buffer.save")
local stale_guard = require("mcp_server.review.stale_guard")
local tracking = require("mcp_server.review.document")

local api = vim.api
local M = {}

local MAX_RANGES = 20

---One thing to do to one file: `buf` with `edits` or `reversal`, or `path` with one of the fields after it.
---A file may be both edited and moved, as two entries.
---@class mcp.FilePlan
---@field buf? integer from the resolver
---@field edits? mcp.Edit[] top to bottom, not overlapping; they are narrowed to what differs
---@field tick? integer the changedtick that the edits were made for; STALE if it has moved
---@field reversal? mcp.Reversal
---@field path? string absolute
---@field create? string the new file's content
---@field move_to? string
---@field restore? mcp.Remains
---@field delete? boolean
---@field discard? boolean with `delete`: the file may be unsaved, or not on disk at all
---@field folders? string[] to remove afterwards if they are empty

---With "where possible", a file that cannot be saved is still changed, and the outcome says why it was not saved.
---@alias mcp.Saving boolean|"where possible"

---@class mcp.TransactionOptions
---@field save? mcp.Saving
---@field known? boolean the client wrote these edits itself, so it knows how they move the lines
---@field undoes? mcp.Change
---@field extends? mcp.Change this is more of that change, so that one undo takes back both

---@class mcp.Outcome
---@field id? integer
---@field saved boolean
---@field files mcp.FileOutcome[]
---@field diagnostics? mcp.Comparison

---@class mcp.FileOutcome
---@field action "edit"|"create"|"move"|"delete"|"restore"
---@field path string
---@field buffer? integer
---@field from? string
---@field ranges? integer[][] the first few, as first and last line; last is first - 1 where lines only went
---@field edits? integer how many ranges there are
---@field unsaved? boolean
---@field held? string why it was not saved

---@param step mcp.Step
---@return function? rollback
local function apply_file(step)
  local path, rollback = assert(step.path), nil
  if step.create then
    step.changed = { action = "create", path = path, hunks = {}, folders = file_operations.missing_folders(path) }
    step.buf, rollback = file_operations.create(path, step.options)
    step.document = documents.get(step.buf)
  elseif step.move_to then
    step.changed = { action = "move", path = step.move_to, from = path, hunks = {} }
    step.changed.folders, rollback = file_operations.move(path, step.move_to)
  elseif step.restore then
    rollback = file_operations.restore(path, step.restore)
  elseif vim.uv.fs_lstat(path) then
    step.changed = { action = "delete", path = path, hunks = {} }
    step.changed.remains, rollback = file_operations.delete(path)
  end
  return rollback
end

---@param step mcp.Step
---@return function rollback
local function apply_text(step)
  local buf, document = assert(step.buf), assert(step.document)
  tracking.as_our_own(document, function()
    apply.apply(buf, step.edits)
  end)
  return function()
    tracking.as_our_own(document, function()
      apply.take_back(buf)
    end)
  end
end

---@param steps mcp.Step[]
---@param author? mcp.Call that of a client which knows the new text
local function apply_all(steps, author)
  local rollbacks = {}
  local ok, problem = pcall(function()
    for _, step in ipairs(steps) do
      rollbacks[#rollbacks + 1] = step.path and not step.delete and apply_file(step) or nil
    end
    for _, step in ipairs(steps) do
      if step.document and #step.edits > 0 then
        if author then
          -- The client's baseline must date from before its own edit.
          stale_guard.view(step.document, author)
        end
        rollbacks[#rollbacks + 1] = apply_text(step)
      end
    end
    for _, step in ipairs(steps) do
      rollbacks[#rollbacks + 1] = step.delete and apply_file(step) or nil
    end
  end)
  if ok then
    return
  end
  local failure, whole = errors.from(problem), true
  for index = #rollbacks, 1, -1 do
    whole = pcall(rollbacks[index]) and whole
  end
  if whole then
    errors.refuse(failure.code, failure.message .. ".")
  end
  errors.raise(failure.code, "%s. Some of it could not be rolled back; check the files.", failure.message)
end

---@param step mcp.Step
---@param change mcp.Change?
---@param author string
---@param session? string
local function record_text(step, change, author, session)
  local document = assert(step.document)
  if step.reversal then
    step.reversal.commit()
    journal.touch(document)
  elseif change then
    step.changed = step.changed or { action = "edit", path = document.path, hunks = {} }
    step.changed.document, step.changed.stamp = document, disk.stamp(document.path)
    for index = #step.edits, 1, -1 do
      table.insert(step.changed.hunks, document.weave:record(change, step.edits[index], step.old[index]))
    end
  end
  tracking.record(document, step.edits, session)
  if #step.edits > 0 then
    document.unsaved_by[author] = true
  end
end

---A buffer that a reversal has brought back to its file's text has nothing to save.
---@param document mcp.Document
local function settle(document)
  local buf = document.buf
  local never_saved = document.path ~= "" and not vim.uv.fs_stat(document.path)
  local empty = never_saved and api.nvim_buf_get_offset(buf, api.nvim_buf_line_count(buf)) <= 1
  if empty or (document.lines and reload.is_current(buf) and disk.matches(buf)) then
    vim.bo[buf].modified = false
  end
end

---@param step mcp.Step
local function tidy(step)
  local doomed = step.delete and paths.buffer_of(step.path)
  if doomed then
    file_operations.close(doomed, true)
  elseif step.document and #step.edits > 0 and api.nvim_buf_is_loaded(step.buf) then
    hidden.adopt(step.buf)
    if step.reversal then
      settle(step.document)
    end
  end
  file_operations.remove_folders(step.folders)
end

---@param step mcp.Step
---@return mcp.FileOutcome?
local function outcome_of(step)
  if not step.document then
    local action = step.move_to and "move" or step.restore and "restore" or "delete"
    return { action = action, path = step.move_to or assert(step.path), from = step.move_to and step.path }
  elseif not api.nvim_buf_is_loaded(step.buf) then
    return nil
  end
  local ranges, growth = {}, 0
  for index, edit in ipairs(vim.list_slice(step.edits, 1, MAX_RANGES)) do
    ranges[index] = { edit.first + growth + 1, edit.first + growth + #edit.lines }
    growth = growth + #edit.lines - (edit.last - edit.first)
  end
  return {
    action = step.create and "create" or "edit",
    path = paths.display_name(step.buf),
    buffer = step.buf,
    ranges = ranges,
    edits = #step.edits,
    unsaved = vim.bo[step.buf].modified,
    held = step.held,
  }
end

---@param steps mcp.Step[]
---@param change mcp.Change?
local function save_steps(steps, change)
  local buffers = {}
  for _, step in ipairs(steps) do
    if step.document and not step.held and api.nvim_buf_is_loaded(step.buf) and vim.bo[step.buf].modified then
      buffers[#buffers + 1] = step.buf
    end
  end
  local ok, problem = pcall(save.write_all, buffers, false)
  if not ok then
    local failure = errors.from(problem)
    errors.raise(failure.code, "Change %d is in the buffers, but saving failed. %s", assert(change).id, failure.message)
  end
end

---@param call mcp.Call? absent when the user rejects or undoes
---@param plan mcp.FilePlan[]
---@param opts mcp.TransactionOptions
---@return mcp.Outcome
function M.run(call, plan, opts)
  local steps = checks.check(call, plan, opts.save)
  local author = opts.known and call or nil
  if call then
    call:begin()
  end
  apply_all(steps, author)

  local change = opts.undoes or opts.extends or (call and journal.open(call))
  for _, step in ipairs(steps) do
    if step.document then
      record_text(step, change, call and call.session or tracking.USER, author and author.session)
    end
  end
  if opts.undoes then
    opts.undoes.verdict = "undone"
  elseif opts.extends then
    for _, step in ipairs(steps) do
      journal.extend(opts.extends, step.changed)
    end
  elseif change then
    for _, step in ipairs(steps) do
      change.files[#change.files + 1] = step.changed
    end
    journal.add(change)
  end
  if opts.undoes or not change then
    journal.notify(change)
  end
  for _, step in ipairs(steps) do
    tidy(step)
  end
  if opts.save then
    save_steps(steps, change)
  end

  local outcome = { id = change and change.id, saved = true, files = {} }
  for _, step in ipairs(steps) do
    local file = outcome_of(step)
    outcome.files[#outcome.files + 1] = file
    outcome.saved = outcome.saved and not (file and file.unsaved)
  end
  if package.loaded["vim.lsp"] then
    require("mcp_server.lsp.file_operations").announce(outcome.files)
  end
  return outcome
end

return M
