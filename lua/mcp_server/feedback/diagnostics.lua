-- The diagnostics that an agent hears after a write of its own.
local Sessions = require("mcp_server.call.sessions")
local async = require("mcp_server.call.async")
local before_after = require("mcp_server.lsp.diagnostics.before_after")
local diagnostics = require("mcp_server.lsp.diagnostics")
local find_text = require("mcp_server.edit.find_text")
local lsp_clients = require("mcp_server.lsp.clients")
local paths = require("mcp_server.files.paths")
local permissions = require("mcp_server.permissions")
local project = require("mcp_server.files.project")
local resolver = require("mcp_server.buffer.resolver")
local typing = require("mcp_server.user.typing")

local M = {}

-- The agent waits 8 s for a hook, and the turn's own work comes out of that too.
local MAX_WAIT_MS = 5000
-- A command that changes more files than this is a checkout or a formatter's run, and loading them all would be slow.
local MAX_FILES = 20
local MAX_LISTED = 10

---By session, then by the id of the agent's tool call.
local baselines = Sessions.new()

---Loading a file would wait for the user, and the agent with it.
---@param path string
---@return boolean
local function user_is_busy(path)
  return typing.obstacle_to_lines(paths.loaded_buffer(path) or -1) ~= nil
end

---@async
---@param call mcp.Call
---@param event mcp.HookEvent
---@param path string
---@return integer? buf nil for a file that is missing, refused, not text, or outside the project and not open
local function buffer_of(call, event, path)
  local buf = paths.loaded_buffer(path)
  if not (buf or paths.inside_any(path, { event.cwd, project.directory() })) then
    return nil
  end
  ---@async
  local ok, result = async.attempt(function()
    local allowed = permissions.path(path)
    return buf or resolver.file(call, allowed)
  end)
  return ok and result or nil
end

---@param call mcp.Call
---@param buffers integer[]
---@return number deadline
local function deadline_for(call, buffers)
  return async.now() + math.min(diagnostics.wait_ms(call, buffers), MAX_WAIT_MS)
end

---What the edit will do to a buffer, so that only the uses of the declarations there are searched for.
---@param event mcp.HookEvent
---@param path string
---@param buf integer
---@return mcp.Edit[]? edits nil if that is not known, which stands for the whole file
local function expected_edits(event, path, buf)
  local replacements = vim.tbl_filter(function(edit)
    return edit.path == path and edit.old_text ~= nil
  end, event.edits or {})
  local found, edit = pcall(find_text.plan, buf, replacements)
  if found and #replacements > 0 then
    return { edit }
  end
end

---Learns the diagnostics before an edit.
---@async
---@param call mcp.Call
---@param event mcp.HookEvent
function M.before(call, event)
  local plan = {}
  for _, path in ipairs(vim.list_slice(event.paths or {}, 1, MAX_FILES)) do
    if user_is_busy(path) then
      return
    end
    local buf = buffer_of(call, event, path)
    if buf then
      plan[#plan + 1] = { path = path, buf = buf, edits = expected_edits(event, path, buf) }
    elseif not vim.uv.fs_stat(path) then
      plan[#plan + 1] = { path = path, create = "" }
    end
  end
  local baseline = before_after.start(call, plan)
  baseline.limit = math.min(baseline.limit, async.now() + MAX_WAIT_MS)
  before_after.take_baseline(call, baseline, plan)
  local of_session = baselines:get(call.session) or {}
  of_session[event.call_id] = baseline
  baselines:set(call.session, of_session)
end

---Without a baseline nothing can be called new, so this gives the errors that the files have now.
---@async
---@param call mcp.Call
---@param buffers integer[]
---@return { items: mcp.Diagnostic[], total: integer }?
local function present_errors(call, buffers)
  local deadline = deadline_for(call, buffers)
  lsp_clients.await_attach(buffers, deadline)
  local checks, clients = diagnostics.checks_of(buffers)
  lsp_clients.sync_with_disk(call, clients)
  diagnostics.collect(call, checks, deadline)
  local found = {}
  for _, check in ipairs(vim.tbl_filter(diagnostics.is_fresh, checks)) do
    for _, one in ipairs(check.found) do
      if one.severity == "error" then
        found[#found + 1] = one
      end
    end
  end
  if #found > 0 then
    return { items = vim.list_slice(diagnostics.for_agent(found), 1, MAX_LISTED), total = #found }
  end
end

---Adds `diagnostics` or `errors` to the reply, for the files that it lists.
---@async
---@param call mcp.Call
---@param event mcp.HookEvent
---@param reply mcp.HookReply
function M.after(call, event, reply)
  local of_session = baselines:get(call.session) or {}
  local baseline = of_session[event.call_id]
  of_session[event.call_id] = nil
  if #reply.files > MAX_FILES then
    return
  end

  local files, buffers, behind = {}, {}, false
  for _, file in ipairs(reply.files) do
    local busy = user_is_busy(file.path)
    local buf = not busy and file.action ~= "delete" and buffer_of(call, event, file.path) or nil
    if busy then
      behind = behind or baseline ~= nil and #baseline.checks > 0
    elseif buf and file.behind then
      behind = behind or #diagnostics.checkers(buf) > 0
    elseif buf or file.action == "delete" then
      files[#files + 1], buffers[#buffers + 1] = vim.tbl_extend("force", file, { buffer = buf }), buf
    end
  end

  if not baseline then
    reply.errors = #buffers > 0 and present_errors(call, buffers) or nil
  elseif behind then
    -- The servers see the buffer, which does not have the edit yet.
    reply.diagnostics = { status = "pending" }
  elseif #files > 0 then
    for _, check in ipairs(baseline.checks) do
      -- What the user has typed elsewhere since the baseline is not the agent's doing.
      if not baseline.own[check.buf] and not diagnostics.is_fresh(check) then
        check.found = nil
      end
    end
    if baseline.dependents then
      baseline.dependents.only_gaps = true
    end
    baseline.deadline = deadline_for(call, buffers)
    reply.diagnostics = before_after.measure(call, baseline, { saved = true, files = files })
  end
end

---Drops the baselines of edits that never came, as when the user denied them.
---@param session string
function M.forget(session)
  baselines:set(session, nil)
end

return M
