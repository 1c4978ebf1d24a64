-- One question to all of a buffer's servers.
local async = require("mcp_server.call.async")
local errors = require("mcp_server.errors")
local file_watch = require("mcp_server.lsp.file_watch")
local lsp_clients = require("mcp_server.lsp.clients")
local notifications = require("mcp_server.lsp.notifications")
local request = require("mcp_server.lsp.request")
local servers = require("mcp_server.lsp.servers")

local M = {}

local WAIT_MS = 10000
local STARTING_MS = 20000
local STARTING_WAIT_MS = 40000
local PATIENCE_MS = 1500
local INDEXING_MS = 5000
local RETRY = "Try again in a moment."

---@class mcp.Answer
---@field client vim.lsp.Client
---@field result any

---Waits until the server knows the whole project. Until then, its answers about other files are partial.
---@async
---@param call mcp.Call
---@param requester mcp.Requester
---@param buf? integer
function M.await_project(call, requester, buf)
  local client, state = requester.client, requester.state
  file_watch.await(requester)
  buf = buf or next(client.attached_buffers)
  local ready = buf and servers.strategy(client, buf).ready
  if buf and ready and ready(requester, buf) then
    return
  end
  local limit = math.min(async.now() + INDEXING_MS, (async.now() + requester.deadline) / 2)
  requester:wait_until(function()
    return next(state.work) == nil
  end, limit)
  if next(state.work) then
    call:notice(("%s is still indexing or checking, so its answer may be partial."):format(client.name))
  end
end

---Asks each server. One that is silent or fails costs a notice, unless no other has anything to say.
---@async
---@param call mcp.Call
---@param clients vim.lsp.Client[]
---@param ask fun(requester: mcp.Requester): any, lsp.ResponseError?
---@param aftermath? string what a failure leaves behind, if the request may do things by itself
---@return mcp.Answer[] answers that are not empty, in the order of `clients`
function M.ask(call, clients, ask, aftermath)
  local jobs, wait_ms = {}, WAIT_MS
  for index, client in ipairs(clients) do
    jobs[index] = { client = client, run = ask }
    wait_ms = notifications.age(client) < STARTING_MS and STARTING_WAIT_MS or wait_ms
  end
  local function failed(code, cause, remedy)
    local outcome = not aftermath and errors.UNCHANGED or nil
    return errors.compose({ code = code, cause = cause, outcome = outcome, remedy = aftermath or remedy })
  end
  if aftermath or not call.late then
    call.late = { error = failed("TIMEOUT", "The call used up its time.", RETRY) }
  end
  request.run(call, jobs, async.now() + (call.args.lsp_wait_ms or wait_ms), PATIENCE_MS)
  local answers, silent, failure = {}, {}, nil
  for _, job in ipairs(jobs) do
    if not job.done then
      silent[#silent + 1] = job.client
    elseif job.problem then
      failure = ("%s refused: %s"):format(job.client.name, vim.fn.strcharpart(tostring(job.problem.message), 0, 300))
    elseif type(job.result) == "table" and next(job.result) then
      answers[#answers + 1] = { client = job.client, result = job.result }
    end
  end
  local silence = #silent > 0 and ("%s did not answer in time."):format(lsp_clients.names(silent)) or nil
  if #answers == 0 and silence then
    error(failed("TIMEOUT", silence, RETRY), 0)
  elseif #answers == 0 and failure then
    error(failed("EDITOR_ERROR", failure .. "\n", "Check the arguments."), 0)
  end
  for _, trouble in pairs({ silence, failure }) do
    call:notice(trouble)
  end
  return answers
end

return M
