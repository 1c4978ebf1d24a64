-- A value for each client's session. Nothing tells when a session ends, so those set longest ago are dropped.
local GENERATION = 1000

---@class mcp.BySession
---@field private values table<string, any>
---@field private older table<string, any> the generation before
---@field private count integer
local BySession = {}
BySession.__index = BySession

---@return mcp.BySession
function BySession.new()
  return setmetatable({ values = {}, older = {}, count = 0 }, BySession)
end

---@param session string
---@return any
function BySession:get(session)
  return self.values[session] or self.older[session]
end

---@param session string
---@param value any
function BySession:set(session, value)
  if value ~= nil and self.values[session] == nil then
    if self.count == GENERATION then
      self.values, self.older, self.count = {}, self.values, 0
    end
    self.count = self.count + 1
  end
  self.values[session], self.older[session] = value, nil
end

return BySession
