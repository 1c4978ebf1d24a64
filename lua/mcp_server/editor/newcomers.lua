-- A newcomer is a client that worked in another Neovim before. The numbers that it holds mean something else here.
local errors = require("mcp_server.errors")

local M = {}

local MAX_SESSIONS = 1000

---By session: the tools that have shown it this editor's numbers, and the terminals that it started here.
---@type table<string, table<string|integer, true>>
local told = {}
local count = 0

---@param call mcp.Call
---@return string? remedy for a number that this editor has not given to the client
local function remedy_for_old_number(call)
  local args, known = call.args, told[call.session] or {}
  local change = call.tool == "undo_change" and args.id or args.change
  -- Beside a path, a wrong number is refused anyway.
  if args.buffer_id and not (args.buffer_path or known.list_buffers) then
    return "Give buffer_path, or call list_buffers first"
  elseif args.terminal and not (known[args.terminal] or known.get_context) then
    return "Call get_context first, which lists the terminals"
  elseif change and not known.list_changes and require("mcp_server.journal").get(change).session ~= call.session then
    return "Call list_changes first"
  end
end

---Runs a newcomer's op, unless it names a buffer, terminal or change by a number from before.
---@param call mcp.Call
---@param op mcp.Op
---@return any
function M.run(call, op)
  local remedy = call.group ~= "custom" and not call.picked and remedy_for_old_number(call)
  if remedy then
    errors.raise("STALE", "This is another Neovim than before, with other numbers. Nothing was done. %s.", remedy)
  end
  local value = op.run(call, call.args)
  if not call.incidental then
    if not told[call.session] then
      told, count = count < MAX_SESSIONS and told or {}, count % MAX_SESSIONS + 1
      told[call.session] = {}
    end
    told[call.session][call.tool == "run_in_terminal" and value.terminal or call.tool] = true
  end
  return value
end

return M
