-- One call in flight. Its op runs in a coroutine, so slow work reads top to bottom and never blocks.
local dismiss_prompts = require("mcp_server.call.dismiss_prompts")
local errors = require("mcp_server.errors")

---@class mcp.Request
---@field id integer
---@field channel integer
---@field op string `family.name`: the op `name` in ops/family.lua
---@field tool string
---@field group string
---@field args table<string, any>
---@field session string the MCP session id, or "" for clients without one
---@field client string
---@field deadline number epoch ms after which the op must not start
---@field expires number epoch ms after which nobody waits for the answer
---@field withheld? mcp.Permission[]
---@field newcomer? boolean the client worked in another Neovim before
---@field incidental? boolean no model reads the answer
---@field picked? boolean the user picked the buffer from the resources

---@class mcp.Reply
---@field value? any
---@field error? mcp.Error
---@field notices? string[]

---@class mcp.Call: mcp.Request
---@field target? string what the call acts on, for the activity log
---@field waits integer how often the op has given way, which lets the user act
---@field late? mcp.Reply what is true if the call expires while the op waits
---@field package begun? boolean
---@field package ended? boolean
---@field package notices? string[]
---@field package cleanups? table<function, true>
---@field package thread thread
---@field package on_reply fun(reply: mcp.Reply?)
local Call = {}
Call.__index = Call

local BUSY_MS = 3000
local RETRY_MS = 20
local RESERVE_MS = 3000

-- An op can give control to the event loop (`:sleep`, a formatter on save). No other may start inside it.
local running = false

---@return number epoch milliseconds
function Call.now()
  local seconds, microseconds = vim.uv.gettimeofday()
  return assert(seconds) * 1000 + microseconds / 1000
end

---@param reason string
---@return mcp.Error
local function busy(reason)
  local outcome, remedy = "Nothing was done.", "Try again in a moment."
  return errors.compose({ code = "EDITOR_BUSY", cause = reason .. ".", outcome = outcome, remedy = remedy })
end

---@param request mcp.Request
---@param on_reply fun(reply: mcp.Reply?) called once; without a reply if the call was cancelled
---@return mcp.Call
function Call.new(request, on_reply)
  local call = setmetatable(request, Call) --[[@as mcp.Call]]
  call.on_reply, call.waits = on_reply, 0
  return call
end

---Shortens a wait, so that there is still time to make a change and to answer.
---@param wanted_ms number
---@return number milliseconds
function Call:fit(wanted_ms)
  return math.max(0, math.min(wanted_ms, self.expires - Call.now() - RESERVE_MS))
end

---@param op fun(call: mcp.Call): any
function Call:run(op)
  self.thread = coroutine.create(op)
  self:step(self)
end

---@package
---@param ... any what the suspended op receives
function Call:step(...)
  if self.ended then
    return
  end
  local now = Call.now()
  if not self.begun and now > self.deadline then
    return self:finish({ error = busy("Neovim was waiting for the user or busy with other work") })
  elseif now > self.expires then
    local unknown = { error = errors.new("TIMEOUT", "Neovim did not finish in time. Check, then retry.") }
    return self:finish(self.late or unknown)
  elseif running then
    local count, values = select("#", ...), { ... }
    vim.defer_fn(function()
      self:step(unpack(values, 1, count))
    end, RETRY_MS)
    return
  end
  running = true
  dismiss_prompts.watch()
  local ok, result = coroutine.resume(self.thread, ...)
  local dismissed = dismiss_prompts.unwatch()
  running = false
  if dismissed then
    self:notice("Neovim asked a question during this call, and it was cancelled. Check the outcome.")
  end
  if not ok then
    self:finish({ error = errors.from(result) })
  elseif coroutine.status(self.thread) == "dead" then
    self:finish({ value = result })
  end
end

---Ends the call. Without a reply it is cancelled: a waiting op never goes on.
---@param reply? mcp.Reply
function Call:finish(reply)
  if self.ended then
    return
  end
  self.ended = true
  for cleanup in pairs(self.cleanups or {}) do
    pcall(cleanup)
  end
  if reply then
    reply.notices = self.notices
  end
  self.on_reply(reply)
end

---Runs `cleanup` when the call ends, however it ends.
---@param cleanup function
function Call:on_end(cleanup)
  self.cleanups = self.cleanups or {}
  self.cleanups[cleanup] = true
end

---Adds a line to the result's second block.
---@param text string
function Call:notice(text)
  self.notices = self.notices or {}
  if not vim.list_contains(self.notices, text) then
    table.insert(self.notices, text)
  end
end

---Tells the host that the op is going ahead. Call it before the first change.
---The deadline is checked after the message is sent, so an op that passes was heard in time.
function Call:begin()
  if self.begun then
    return
  end
  vim.rpcnotify(self.channel, "mcp_server:begun", self.id)
  if Call.now() > self.deadline then
    error(busy("Neovim was waiting for the user or busy with other work"), 0)
  end
  self.begun = true
end

---Gives the host an answer to use if none follows in time, as when a prompt stalls the editor.
---@param value any
---@param within_ms number
function Call:provisional(value, within_ms)
  vim.rpcnotify(self.channel, "mcp_server:provisional", self.id, { value = value, notices = self.notices }, within_ms)
end

---@package
---@param start? fun(resume: fun(...)): function?
---@param timeout_ms? number
---@return any ...
function Call:suspend(start, timeout_ms)
  local settled, timer, stop = false, nil, nil
  local function release()
    self.cleanups[release] = nil
    settled = true
    if timer and not timer:is_closing() then
      timer:close()
    end
    if type(stop) == "function" then
      pcall(stop)
    end
  end
  local function resume(...)
    if settled then
      return
    end
    settled = true
    local count, values = select("#", ...), { ... }
    vim.schedule(function()
      if not self.ended then
        release()
        self:step(unpack(values, 1, count))
      end
    end)
  end
  self:on_end(release)
  self.waits = self.waits + 1
  timer = assert(vim.uv.new_timer())
  vim.uv.update_time()
  timer:start(math.max(0, math.ceil(timeout_ms or (self.expires - Call.now() + 1))), 0, resume)
  stop = start and start(resume)
  return coroutine.yield()
end

---Waits for slow work and returns what it passes to `resume`, or nothing after `timeout_ms`.
---`resume` may be called from any callback. `start` may return a function that runs when the wait is over,
---by answer, time-out or cancellation. Never call this inside `pcall` or an API callback: it yields.
---@param start fun(resume: fun(...)): function?
---@param timeout_ms? number
---@return any ...
function Call:await(start, timeout_ms)
  self:begin()
  return self:suspend(start, timeout_ms)
end

---As pcall, for work that awaits.
---@param work function
---@return boolean ok
---@return any problem
function Call.attempt(work)
  local thread = coroutine.create(work)
  local ok, problem = coroutine.resume(thread)
  while coroutine.status(thread) ~= "dead" do
    ok, problem = coroutine.resume(thread, coroutine.yield())
  end
  return ok, problem
end

---Waits until `obstacle` returns nothing, or raises EDITOR_BUSY with the reason that it gives.
---@param obstacle fun(): string?
function Call:wait_while(obstacle)
  local limit = (self.begun and Call.now() + BUSY_MS or self.deadline) - 2 * RETRY_MS
  local reason = obstacle()
  while reason do
    self:suspend(nil, RETRY_MS)
    if Call.now() > limit then
      error(busy(reason), 0)
    end
    reason = obstacle()
  end
end

return Call
