-- One question to all of a buffer's servers, and whether the text stood still while they answered.
local errors = require("mcp_server.errors")
local file_watch = require("mcp_server.lsp.file_watch")
local inquiries = require("mcp_server.lsp.request")
local lsp_clients = require("mcp_server.lsp.clients")
local notifications = require("mcp_server.lsp.notifications")
local paths = require("mcp_server.files.paths")
local servers = require("mcp_server.lsp.servers")

local api = vim.api
local M = {}

local WAIT_MS = 10000
local STARTING_MS = 20000
local STARTING_WAIT_MS = 40000
local PATIENCE_MS = 1500
local INDEXING_MS = 5000
local ATTEMPTS = 3
local RETRY = "Try again in a moment."

---@class mcp.Answer
---@field client vim.lsp.Client
---@field result any

---@alias mcp.Ticks table<integer, integer> each loaded buffer's changedtick

---@return mcp.Ticks
function M.ticks()
  local ticks = {}
  for _, buf in ipairs(api.nvim_list_bufs()) do
    ticks[buf] = api.nvim_buf_is_loaded(buf) and api.nvim_buf_get_changedtick(buf) or nil
  end
  return ticks
end

---@param buf integer
---@param tick? integer
---@return boolean
function M.has_changed(buf, tick)
  return not api.nvim_buf_is_loaded(buf) or api.nvim_buf_get_changedtick(buf) ~= tick
end

---@param buf integer
function M.raise_stale(buf)
  local name = api.nvim_buf_is_valid(buf) and paths.display_name(buf) or "A buffer"
  errors.refuse("STALE", name .. " changed while the language server was answering.", "Try again.")
end

---Runs a reading request again while the user's typing outdates its answer.
---@param read fun(): any, integer? the answer, or else the buffer that changed
---@return any answer
function M.until_fresh(read)
  local answer, changed
  for _ = 1, ATTEMPTS do
    answer, changed = read()
    if not changed then
      return answer
    end
  end
  return M.raise_stale(changed --[[@as integer]])
end

---Waits until the server knows the whole project. Until then, its answers about other files are partial.
---@param call mcp.Call
---@param inquiry mcp.Inquiry
---@param buf? integer
function M.await_project(call, inquiry, buf)
  local client, heard = inquiry.client, inquiry.heard
  file_watch.await(inquiry)
  buf = buf or next(client.attached_buffers)
  local ready = buf and servers.strategy(client, buf).ready
  if
    ready and ready(inquiry, buf --[[@as integer]])
  then
    return
  end
  local limit = math.min(notifications.now() + INDEXING_MS, (notifications.now() + inquiry.deadline) / 2)
  inquiry:wait_for(function()
    return next(heard.work) == nil or notifications.now() > limit
  end)
  if next(heard.work) then
    call:notice(("%s is still indexing or checking, so its answer may be partial."):format(client.name))
  end
end

---Asks each server. One that is silent or fails costs a notice, unless no other has anything to say.
---@param call mcp.Call
---@param clients vim.lsp.Client[]
---@param ask fun(inquiry: mcp.Inquiry): any, lsp.ResponseError?
---@param aftermath? string what a failure leaves behind, if the request may do things by itself
---@return mcp.Answer[] answers that are not empty, in the order of `clients`
function M.ask(call, clients, ask, aftermath)
  local talks, wait_ms = {}, WAIT_MS
  for index, client in ipairs(clients) do
    talks[index] = { client = client, run = ask }
    wait_ms = notifications.age(client) < STARTING_MS and STARTING_WAIT_MS or wait_ms
  end
  local function failed(code, cause, remedy)
    local outcome = not aftermath and errors.UNCHANGED or nil
    return errors.compose({ code = code, cause = cause, outcome = outcome, remedy = aftermath or remedy })
  end
  if aftermath or not call.late then
    call.late = { error = failed("TIMEOUT", "The call used up its time.", RETRY) }
  end
  inquiries.run(call, talks, notifications.now() + (call.args.lsp_wait_ms or wait_ms), PATIENCE_MS)
  local answers, silent, failure = {}, {}, nil
  for _, talk in ipairs(talks) do
    if not talk.done then
      silent[#silent + 1] = talk.client
    elseif talk.problem then
      failure = ("%s refused: %s"):format(talk.client.name, vim.fn.strcharpart(tostring(talk.problem.message), 0, 300))
    elseif type(talk.result) == "table" and next(talk.result) then
      answers[#answers + 1] = { client = talk.client, result = talk.result }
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
