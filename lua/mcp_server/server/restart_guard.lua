-- Guards a client that worked in another Neovim before: its buffer, terminal and change ids mean other things here.
local Sessions = require("mcp_server.call.sessions")
local errors = require("mcp_server.errors")

local M = {}

---@alias mcp.IdKind "buffer"|"terminal"|"change"

---By session: the kinds of id that this editor has listed for it, and the ids that it has created here.
local told = Sessions.new()

local REMEDIES = {
  buffer = "Give buffer_path, or call list_buffers first",
  terminal = "Call get_context first, which lists the terminals",
  change = "Call list_changes first",
}

---@param call mcp.Call
---@param kind mcp.IdKind
---@param id integer
---@return boolean
local function is_from_here(call, kind, id)
  local known = told:get(call.session)
  if known[kind] or known[kind .. id] then
    return true
  elseif kind == "change" then
    return require("mcp_server.review.changes").get(id).session == call.session
  end
  -- Beside a path, a wrong buffer id is refused anyway.
  return kind == "buffer" and call.args.buffer_path ~= nil
end

---Runs the op, unless it names a buffer, terminal or change by an id from before.
---@async
---@param call mcp.Call
---@param record mcp.OpRecord
---@param op async fun(call: mcp.Call, args: table): any
---@return any
function M.run(call, record, op)
  if call.incidental or call.picked then
    return op(call, call.args)
  elseif not told:get(call.session) then
    told:set(call.session, {})
    call:notice("The editor or its server has been replaced. Read files again, and list what you know by number.")
  end
  for name, kind in pairs(record.takes or {}) do
    if call.args[name] and not is_from_here(call, kind, call.args[name]) then
      errors.raise("STALE", "That number may be from an earlier Neovim. Nothing was done. %s.", REMEDIES[kind])
    end
  end
  local known = told:get(call.session)
  local value = op(call, call.args)
  if record.lists then
    known[record.lists] = true
  elseif record.creates then
    known[record.creates .. value[record.creates]] = true
  end
  return value
end

return M
