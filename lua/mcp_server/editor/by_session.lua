-- A value for each client's session. Nothing tells when a session ends, so all are dropped past a bound.
local MAX_SESSIONS = 1000

---@class mcp.BySession
---@field private values table<string, any>
---@field private count integer
local BySession = {}
BySession.__index = BySession

---@return mcp.BySession
function BySession.new()
  return setmetatable({ values = {}, count = 0 }, BySession)
end

---@param session string
---@return any
function BySession:get(session)
  return self.values[session]
end

---@param session string
---@param value any
function BySession:set(session, value)
  if value ~= nil and self.values[session] == nil then
    if self.count == MAX_SESSIONS then
      self.values, self.count = {}, 0
    end
    self.count = self.count + 1
  end
  self.values[session] = value
end

return BySession
