-- Talks with servers side by side, under one deadline. Each talk reads top to bottom, and ends with the wait.
local compat = require("mcp_server.compat")
local errors = require("mcp_server.errors")
local notifications = require("mcp_server.lsp.notifications")

local M = {}

local RETRY_MS = 50
local CHECK_MS = 25
local ALIVE_MS = 200
local CONTENT_MODIFIED, SERVER_CANCELLED = -32801, -32802

---@class mcp.Inquiry
---@field client vim.lsp.Client
---@field call mcp.Call
---@field heard mcp.Heard
---@field deadline number
---@field package step fun(...)
---@field package stop? function ends what it is waiting for
local Inquiry = {}
Inquiry.__index = Inquiry

---@param start fun(resume: fun(...)): function? may return what runs when the wait is over
---@return any ...
function Inquiry:await(start)
  local settled = false
  local function resume(first, second)
    if not settled then
      settled = true
      vim.schedule(function()
        self.step(first, second)
      end)
    end
  end
  self.stop = start(resume)
  return coroutine.yield()
end

---Sends a request now, and returns the function that waits for its result and error.
---It goes past Client:request(), whose requests Neovim cancels when it makes one of the same kind.
---@param method string
---@param params table
---@param on_answer? function runs even if the wait is over by then
---@return fun(): any, lsp.ResponseError?
function Inquiry:send(method, params, on_answer)
  local answer, wake, rpc = nil, nil, self.client.rpc
  local function settle(problem, result)
    if not answer then
      answer = { result ~= vim.NIL and result or nil, problem ~= vim.NIL and problem or nil }
      for _, callback in pairs({ on_answer, wake }) do
        callback()
      end
    end
  end
  -- Neovim drops the answer "cancelled", and only tells that one came. Any other is scheduled right after this.
  local on_reply = vim.schedule_wrap(vim.schedule_wrap(function()
    settle({ code = SERVER_CANCELLED, message = "the request was cancelled" })
  end))
  compat.flush(self.client)
  local sent, id = rpc.request(method, params, settle, on_reply)
  return function()
    while sent and not answer and not rpc.is_closing() do
      self:await(function(resume)
        local timer, waiting = assert(vim.uv.new_timer()), true
        wake = function()
          waiting = false
          resume()
        end
        -- Nothing tells a request that its server has died.
        timer:start(ALIVE_MS, 0, wake)
        return function()
          timer:close()
          -- A command that was cancelled halfway is worse than one whose edits are refused.
          if waiting and method ~= "workspace/executeCommand" then
            rpc.notify("$/cancelRequest", { id = id })
          end
        end
      end)
    end
    if not answer then
      return nil, { code = 0, message = "it has stopped" }
    end
    return answer[1], answer[2]
  end
end

---Asks, and asks again while the server says that it was interrupted.
---@param method string
---@param params table
---@return any result
---@return lsp.ResponseError? problem
function Inquiry:ask(method, params)
  while true do
    local result, problem = self:send(method, params)()
    if not problem or (problem.code ~= CONTENT_MODIFIED and problem.code ~= SERVER_CANCELLED) then
      return result, problem
    end
    self:pause(RETRY_MS)
  end
end

---@param ms number
---@param until_heard? boolean ends early when the server says something
function Inquiry:pause(ms, until_heard)
  self:await(function(resume)
    local timer = assert(vim.uv.new_timer())
    vim.uv.update_time()
    timer:start(math.max(0, math.ceil(ms)), 0, resume)
    self.heard.waiters[resume] = until_heard or nil
    return function()
      self.heard.waiters[resume] = nil
      timer:close()
    end
  end)
end

---@param condition fun(): any
function Inquiry:wait_for(condition)
  while not condition() do
    self:pause(CHECK_MS, true)
  end
end

---@class mcp.Talk
---@field client vim.lsp.Client
---@field run fun(inquiry: mcp.Inquiry): any, lsp.ResponseError?
---@field done? boolean
---@field result? any
---@field problem? { message: string }

---Runs the talks until all are done or the time is up, and fills in what each returned.
---@param call mcp.Call
---@param talks mcp.Talk[]
---@param deadline number
---@param patience_ms? number how long the others may go on after one has a result that is not empty
function M.run(call, talks, deadline, patience_ms)
  if #talks == 0 then
    return
  end
  deadline = notifications.now() + call:fit(deadline - notifications.now())
  call:await(function(finish)
    local inquiries, remaining, over, impatience = {}, #talks, false, nil
    ---@param inquiry mcp.Inquiry
    local function release(inquiry)
      local stop = inquiry.stop
      inquiry.stop = nil
      return stop and stop()
    end
    for index, talk in ipairs(talks) do
      notifications.hush(call, talk.client)
      local thread = coroutine.create(talk.run)
      local inquiry = { call = call, client = talk.client, heard = notifications.to(talk.client), deadline = deadline }
      inquiries[index] = setmetatable(inquiry, Inquiry)
      function inquiry.step(...)
        if over then
          return
        end
        release(inquiry)
        local ok, result, problem = coroutine.resume(thread, ...)
        if coroutine.status(thread) ~= "dead" then
          return
        end
        talk.done, talk.result = true, ok and result or nil
        talk.problem = ok and problem or not ok and { message = errors.describe(result) } or nil
        remaining = remaining - 1
        if remaining == 0 then
          finish()
        elseif patience_ms and not impatience and type(talk.result) == "table" and next(talk.result) then
          impatience = assert(vim.uv.new_timer())
          impatience:start(patience_ms, 0, finish)
        end
      end
      inquiry.step(inquiry)
    end
    return function()
      over = true
      vim.tbl_map(release, inquiries)
      if impatience then
        impatience:close()
      end
    end
  end, deadline - notifications.now())
end

return M
