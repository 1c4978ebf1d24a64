-- Guards a client that worked in another Neovim before: its buffer, terminal and change ids mean other things here.
local Sessions = require("mcp_server.call.sessions")
local errors = require("mcp_server.errors")

local M = {}

---By session: the tools that have shown it this editor's ids, and the terminals that it started here.
local told = Sessions.new()

---@param call mcp.Call
---@param known table<string|integer, true>
---@return string? remedy for a number that this editor has not given to the client
local function remedy_for_old_number(call, known)
  local args = call.args
  local change = call.tool == "undo_change" and args.id or args.change
  -- An id that comes with a path is checked against that path later.
  if args.buffer_id and not (args.buffer_path or known.list_buffers) then
    return "Give buffer_path, or call list_buffers first"
  elseif args.terminal and not (known[args.terminal] or known.get_context) then
    return "Call get_context first, which lists the terminals"
  elseif
    change
    and not known.list_changes
    and require("mcp_server.review.journal").get(change).session ~= call.session
  then
    return "Call list_changes first"
  end
end

---Runs the op, unless it names a buffer, terminal or change by an id that this editor has not shown the client.
---@param call mcp.Call
---@param op mcp.Op
---@return any
function M.run(call, op)
  if call.incidental or call.picked then
    return op.run(call, call.args)
  elseif not told:get(call.session) then
    told:set(call.session, {})
    call:notice("The editor or its server has been replaced. Read files again, and list what you know by number.")
  end
  local known = told:get(call.session)
  local remedy = call.group ~= "custom" and remedy_for_old_number(call, known)
  if remedy then
    errors.raise("STALE", "That number may be from an earlier Neovim. Nothing was done. %s.", remedy)
  end
  local value = op.run(call, call.args)
  known[call.tool == "run_in_terminal" and value.terminal or call.tool] = true
  return value
end

return M
