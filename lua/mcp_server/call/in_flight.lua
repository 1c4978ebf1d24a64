-- The calls that have arrived and are not answered yet.
local M = {}

---@type table<string, mcp.Call>
local calls = {}

---@param channel integer
---@param id integer
---@return string
local function key(channel, id)
  return channel .. ":" .. id
end

---Holds the call until it ends.
---@param call mcp.Call
function M.add(call)
  local slot = key(call.channel, call.id)
  calls[slot] = call
  call:on_end(function()
    calls[slot] = nil
  end)
end

---@return boolean
function M.any()
  return next(calls) ~= nil
end

---@param channel integer
---@param id integer
function M.cancel(channel, id)
  local call = calls[key(channel, id)]
  if call then
    call:finish()
  end
end

---Ends every call of a host.
---@param channel integer
---@param failure? mcp.Error to answer with, if the host is still there
function M.cancel_all(channel, failure)
  for _, call in pairs(calls) do
    if call.channel == channel then
      call:finish(failure and { error = failure })
    end
  end
end

return M
