-- The changes that agents made, newest last. It lives in the editor, so it outlasts a host.
local documents = require("mcp_server.review.documents")
local errors = require("mcp_server.errors")
local events = require("mcp_server.events")
local hunks = require("mcp_server.review.hunks")
local tracking = require("mcp_server.review.document")

local M = {}

local MAX_CHANGES = 1000
local MAX_BYTES = 64 * 1024 * 1024
-- What a line costs in the weave beside its text.
local LINE_OVERHEAD_BYTES = 150

---@class mcp.ChangedFile
---@field action "edit"|"create"|"move"|"delete"
---@field path string where the file was after the change
---@field document? mcp.Document
---@field hunks mcp.Hunk[]
---@field stamp? string the file on disk before the change
---@field from? string where a moved file was
---@field folders? string[] made for a moved or new file, outermost first
---@field remains? mcp.Remains of a deleted file

---@class mcp.Change
---@field id integer
---@field client string
---@field session string
---@field tool string
---@field files mcp.ChangedFile[]
---@field bytes integer
---@field verdict? "accepted"|"undone" on its moves and deletions

---@type table<integer, mcp.Change>
local changes = {}
local oldest, newest, total_bytes = 1, 0, 0

---@type table<mcp.Document, true>
local with_hunks = {}
---@type table<mcp.Document, true>
local touched = {}

local function announce()
  local batch = touched
  touched = {}
  events.emit("hunks_changed", vim.tbl_keys(batch))
end

---Redraws a document's review soon.
---@param document mcp.Document
function M.touch(document)
  if not next(touched) then
    vim.schedule(announce)
  end
  touched[document] = true
end

tracking.on_change = M.touch

---Tells status lines and plugins, once the call in progress is over.
---@param change? mcp.Change
function M.notify(change)
  vim.schedule(function()
    local data = change and { id = change.id, client = change.client, tool = change.tool, files = M.paths(change) }
    vim.api.nvim_exec_autocmds("User", { pattern = "McpServerChanged", modeline = false, data = data })
  end)
end

---@param call mcp.Call
---@return mcp.Change
function M.open(call)
  return { id = newest + 1, client = call.client, session = call.session, tool = call.tool, files = {}, bytes = 0 }
end

---@param file mcp.ChangedFile
---@return integer
local function size_of(file)
  local bytes = file.remains and #file.remains.bytes or 0
  for _, hunk in ipairs(file.hunks) do
    for _, entries in ipairs({ hunk.added, hunk.removed }) do
      for _, entry in ipairs(entries) do
        bytes = bytes + #entry.text + LINE_OVERHEAD_BYTES
      end
    end
  end
  return bytes
end

local function forget_oldest()
  local change = changes[oldest]
  changes[oldest], oldest, total_bytes = nil, oldest + 1, total_bytes - change.bytes
  for _, file in ipairs(change.files) do
    if file.document then
      file.document.weave:forget(file.hunks)
      with_hunks[file.document] = not file.document.weave:is_empty() or nil
      M.touch(file.document)
    end
  end
  change.files = {}
end

---@param change mcp.Change from `open`, with its files filled in
function M.add(change)
  for _, file in ipairs(change.files) do
    change.bytes = change.bytes + size_of(file)
    if #file.hunks > 0 then
      with_hunks[file.document] = true
      M.touch(file.document)
    end
  end
  changes[change.id], newest, total_bytes = change, change.id, total_bytes + change.bytes
  while oldest < newest and (newest - oldest >= MAX_CHANGES or total_bytes > MAX_BYTES) do
    forget_oldest()
  end
  events.emit("change_added", change)
  M.notify(change)
end

---Adds later work to a change that is in the journal.
---@param change mcp.Change
---@param file? mcp.ChangedFile
function M.extend(change, file)
  if not file then
    return
  end
  local earlier = file.document
    and vim.iter(change.files):find(function(one)
      return one.document == file.document
    end)
  if earlier then
    vim.list_extend(earlier.hunks, file.hunks)
  else
    table.insert(change.files, file)
  end
  change.bytes, total_bytes = change.bytes + size_of(file), total_bytes + size_of(file)
  if #file.hunks > 0 then
    with_hunks[file.document] = true
    M.touch(file.document)
  end
  M.notify(change)
end

---@param id integer
---@return mcp.Change
function M.get(id)
  if not changes[id] then
    local why = id >= 1 and id < oldest and "is too old to be in the journal" or "does not exist"
    local cause = ("Change %d %s."):format(id, why)
    error(errors.compose({ code = "NOT_FOUND", cause = cause, remedy = "list_changes shows the changes." }), 0)
  end
  return changes[id]
end

---@return mcp.Change[] newest first
function M.list()
  local list = {}
  for id = newest, oldest, -1 do
    list[#list + 1] = changes[id]
  end
  return list
end

---@param change mcp.Change
---@return string[]
function M.paths(change)
  local paths = {}
  for _, file in ipairs(change.files) do
    local path = file.document and file.document.path or file.path
    path = path ~= "" and path or "[No Name]"
    paths[#paths + 1] = paths[#paths] ~= path and path or nil
  end
  return paths
end

---@param change mcp.Change
---@return "pending"|"accepted"|"rejected"|"mixed"|"undone"
function M.state(change)
  local state
  for _, file in ipairs(change.files) do
    local states = vim.tbl_map(hunks.state, file.hunks)
    if file.action ~= "edit" and #file.hunks == 0 then
      states = { change.verdict or "pending" }
    end
    for _, one in ipairs(states) do
      state = state and state ~= one and "mixed" or one
    end
  end
  return state or change.verdict or "accepted"
end

---The loaded documents that have agents' hunks, up to date and in buffer order.
---@return mcp.Document[]
function M.documents()
  local open = {}
  for document in pairs(with_hunks) do
    if document.attached then
      open[#open + 1] = documents.get(document.buf)
    end
  end
  table.sort(open, function(a, b)
    return a.buf < b.buf
  end)
  return open
end

---@return integer
function M.pending_count()
  local count = 0
  for _, document in ipairs(M.documents()) do
    count = count + #hunks.pending_blocks(document.weave)
  end
  return count
end

return M
