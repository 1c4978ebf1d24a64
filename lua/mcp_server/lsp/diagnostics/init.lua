-- Diagnostics that are true for buffers' present text, and knowing when a server cannot give them yet.
local compat = require("mcp_server.compat")
local file_watch = require("mcp_server.lsp.file_watch")
local lsp_clients = require("mcp_server.lsp.clients")
local notifications = require("mcp_server.lsp.notifications")
local request = require("mcp_server.lsp.request")
local servers = require("mcp_server.lsp.servers")

local api = vim.api
local M = {}

local WAIT_MS = 2000
local STARTING_WAIT_MS = 10000
local MAX_ASKED = 3

M.SEVERITIES = { "error", "warn", "info", "hint" }

---@class mcp.Diagnostic
---@field path string
---@field line integer
---@field column integer
---@field severity string
---@field message string
---@field source? string
---@field code? string|integer
---@field text? string of its line, to know it again after a change

---What one server says of one buffer.
---@class mcp.Check
---@field client vim.lsp.Client
---@field buf integer
---@field tick? integer of the text that `items` are true for
---@field items? lsp.Diagnostic[]
---@field found? mcp.Diagnostic[] the same, as the agent sees them

---@param buf integer
---@return vim.lsp.Client[]
function M.checkers(buf)
  return vim.tbl_filter(servers.checks_code, lsp_clients.of(buf))
end

---How long this call may wait for diagnostics.
---@param call mcp.Call
---@param buffers integer[]
---@return number
function M.wait_ms(call, buffers)
  local starting = vim.iter(buffers):any(function(buf)
    return vim.iter(M.checkers(buf)):any(function(client)
      local state = notifications.to(client)
      return not state.warm and notifications.age(client) < STARTING_WAIT_MS
    end) or lsp_clients.expected(buf)
  end)
  return call:fit(call.args.wait_ms or (starting and STARTING_WAIT_MS or WAIT_MS))
end

---@param check mcp.Check
---@return mcp.Diagnostic[]
local function describe(check)
  local path = api.nvim_buf_get_name(check.buf)
  return vim.tbl_map(function(item)
    local start = item.range.start
    local text = api.nvim_buf_get_lines(check.buf, start.line, start.line + 1, false)[1] or ""
    return {
      path = path,
      line = start.line + 1,
      column = compat.to_bytes(text, check.client.offset_encoding, start.character) + 1,
      severity = M.SEVERITIES[item.severity] or "error",
      message = type(item.message) == "table" and item.message.value or item.message,
      source = item.source ~= vim.NIL and item.source or check.client.name,
      code = item.code ~= vim.NIL and item.code or nil,
      text = text,
    }
  end, check.items)
end

---@param check mcp.Check
---@return boolean
function M.is_fresh(check)
  return check.found ~= nil
    and api.nvim_buf_is_loaded(check.buf)
    and api.nvim_buf_get_changedtick(check.buf) == check.tick
end

---@async
---@param requester mcp.Requester
---@param check mcp.Check
---@param thorough? boolean
local function fill(requester, check, thorough)
  local client, buf = check.client, check.buf
  while api.nvim_buf_is_loaded(buf) and not compat.has_stopped(client) do
    local tick = api.nvim_buf_get_changedtick(buf)
    local items = servers.strategy(client, buf).diagnostics(requester, buf, thorough)
    if api.nvim_buf_is_loaded(buf) and api.nvim_buf_get_changedtick(buf) == tick then
      check.tick, check.items = tick, items
      check.found = items and describe(check)
      requester.state.warm = requester.state.warm or items ~= nil
      return
    end
  end
end

---Fills in as many checks as can be by the deadline, the first ones first.
---@async
---@param call mcp.Call
---@param checks mcp.Check[]
---@param deadline number
---@param thorough? boolean see mcp.ServerRecord
function M.collect(call, checks, deadline, thorough)
  local jobs, queues, lanes, synced = {}, {}, {}, {}
  ---@async
  ---@param requester mcp.Requester
  local function run(requester)
    local client, queue = requester.client, queues[requester.client]
    requester:wait_until(function()
      return client.initialized or compat.has_stopped(client)
    end)
    lanes[client] = (lanes[client] or 0) + 1
    local lane = lanes[client]
    if lane == 1 then
      file_watch.await(requester)
      synced[client] = true
    end
    -- What a server was asked keeps it busy after the wait is over, so it is asked little at a time.
    if #queue > 0 and lane > MAX_ASKED and servers.strategy(client, queue[1].buf).on_demand then
      return
    end
    requester:wait_until(function()
      return synced[client]
    end)
    while #queue > 0 do
      fill(requester, table.remove(queue, 1), thorough)
    end
  end
  for index, check in ipairs(checks) do
    queues[check.client] = queues[check.client] or {}
    table.insert(queues[check.client], check)
    jobs[index] = { client = check.client, run = run }
  end
  request.run(call, jobs, deadline)
end

---@param buffers integer[]
---@return mcp.Check[] checks
---@return vim.lsp.Client[] clients
function M.checks_of(buffers)
  local checks, clients = {}, {}
  for _, buf in ipairs(buffers) do
    for _, client in ipairs(api.nvim_buf_is_loaded(buf) and M.checkers(buf) or {}) do
      checks[#checks + 1] = { client = client, buf = buf }
      clients[#clients + 1] = not vim.list_contains(clients, client) and client or nil
    end
  end
  return checks, clients
end

---Sorts in place, the gravest first, and drops what the agent does not need.
---@param found mcp.Diagnostic[]
---@return mcp.Diagnostic[]
function M.for_agent(found)
  local rank = { error = 1, warn = 2, info = 3, hint = 4 }
  for _, one in ipairs(found) do
    one.text = nil
  end
  table.sort(found, function(a, b)
    for _, key in ipairs({ "severity", "path", "line", "column", "message" }) do
      if a[key] ~= b[key] then
        return key == "severity" and rank[a[key]] < rank[b[key]] or key ~= "severity" and a[key] < b[key]
      end
    end
    return false
  end)
  return found
end

return M
