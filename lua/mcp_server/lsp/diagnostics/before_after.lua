-- What a change broke and what it fixed: the diagnostics before it, compared with those after.
local async = require("mcp_server.call.async")
local diagnostics = require("mcp_server.lsp.diagnostics")
local file_operations = require("mcp_server.buffer.file_operations")
local lsp_clients = require("mcp_server.lsp.clients")
local paths = require("mcp_server.files.paths")
local permissions = require("mcp_server.permissions")
local servers = require("mcp_server.lsp.servers")

local api = vim.api
local M = {}

local MAX_OTHER_FILES = 30
local MAX_LISTED = 50
local LONG_WAIT_MS = 10000

---@class mcp.Comparison
---@field status "complete"|"pending"
---@field new? mcp.Diagnostic[] the first few
---@field new_count? integer
---@field fixed? integer
---@field checked? integer files
---@field waiting_for? string

---@class mcp.Baseline
---@field deadline number for the whole change
---@field limit number for the baseline itself
---@field checks mcp.Check[]
---@field own table<integer, true> the buffers that the change touches

---@param plan mcp.FilePlan[]
---@return integer[]
local function buffers_of(plan)
  local buffers = {}
  for _, entry in ipairs(plan) do
    local buf = entry.buf or file_operations.loaded_buffer(entry.path)
    buffers[#buffers + 1] = buf and not vim.list_contains(buffers, buf) and buf or nil
  end
  return buffers
end

---@param call mcp.Call
---@param plan mcp.FilePlan[]
---@return mcp.Baseline
function M.start(call, plan)
  local wait_ms, now = diagnostics.wait_ms(call, buffers_of(plan)), async.now()
  -- A server's start falls to the baseline, so that gets the larger share of a long wait.
  local share = wait_ms * (wait_ms >= LONG_WAIT_MS and 0.8 or 0.5)
  return { deadline = now + wait_ms, limit = now + share, checks = {}, own = {} }
end

---@param baseline mcp.Baseline
---@return number milliseconds
function M.time_left(baseline)
  return math.max(0, baseline.deadline - async.now())
end

---The other loaded files that a server can check on demand, the most recently used first.
---@param call mcp.Call
---@param client vim.lsp.Client
---@param own table<integer, true>
---@return mcp.Check[]
local function others(call, client, own)
  local checks, used = {}, {}
  for buf in pairs(client.attached_buffers) do
    local open = not own[buf] and api.nvim_buf_is_loaded(buf) and paths.is_file_buffer(buf)
    if open and (not client.initialized or servers.strategy(client, buf).on_demand) then
      checks[#checks + 1], used[buf] = { client = client, buf = buf }, vim.fn.getbufinfo(buf)[1].lastused
    end
  end
  table.sort(checks, function(a, b)
    return used[a.buf] > used[b.buf] or (used[a.buf] == used[b.buf] and a.buf > b.buf)
  end)
  return vim.tbl_filter(function(check)
    return permissions.may_read(call, check.buf)
  end, vim.list_slice(checks, 1, MAX_OTHER_FILES))
end

---@async
---@param call mcp.Call
---@param baseline mcp.Baseline
---@param plan mcp.FilePlan[]
function M.take_baseline(call, baseline, plan)
  local buffers = buffers_of(plan)
  lsp_clients.await_attach(buffers, baseline.limit)
  local checks, clients = diagnostics.checks_of(buffers)
  for _, entry in ipairs(plan) do
    -- A file that is yet to appear has no servers, but it bears on the files of its type.
    local appears = entry.create or entry.restore
    for _, client in ipairs(appears and lsp_clients.of_similar(entry.path) or {}) do
      clients[#clients + 1] = servers.record(client).follows_files and not vim.list_contains(clients, client) and client
        or nil
    end
  end
  lsp_clients.sync_with_disk(call, clients)
  baseline.checks, baseline.own = checks, {}
  for _, buf in ipairs(buffers) do
    baseline.own[buf] = true
  end
  for _, client in ipairs(clients) do
    vim.list_extend(checks, others(call, client, baseline.own))
  end
  diagnostics.collect(call, checks, baseline.limit)
end

---Forgets what the user's typing has outdated. Call it right before the change.
---@param baseline mcp.Baseline
---@return boolean whether the baseline should be taken again
function M.is_outdated(baseline)
  local outdated = false
  for _, check in ipairs(baseline.checks) do
    if check.found and not diagnostics.is_fresh(check) then
      check.found, outdated = nil, outdated or baseline.own[check.buf] == true
    end
  end
  return outdated and async.now() < baseline.limit
end

---Ways to know a diagnostic again, the surest first. None uses its position, so one that moved is not new.
---@type (fun(one: mcp.Diagnostic): string)[]
local IDENTITIES = {
  function(one)
    return ("%s\n%s\n%s"):format(one.severity, one.message, one.text)
  end,
  function(one)
    return ("%s\n%s\n%s"):format(one.severity, one.message:gsub("[Ll]ine %d+", ""):gsub(":%d+", ""), one.text)
  end,
  function(one)
    return ("%s\n%s"):format(one.severity, one.message)
  end,
}

---@param before mcp.Diagnostic[]
---@param after mcp.Diagnostic[]
---@param ranges integer[][] the lines that the change wrote
---@return mcp.Diagnostic[] new
---@return integer fixed
local function compare(before, after, ranges)
  -- Of two that look alike, the one on a written line is the new one, so it is matched last.
  local elsewhere, written = {}, {}
  for _, one in ipairs(after) do
    local inside = vim.iter(ranges):any(function(range)
      return range[1] <= one.line and one.line <= range[2]
    end)
    table.insert(inside and written or elsewhere, one)
  end
  after = vim.list_extend(elsewhere, written)
  for _, identity in ipairs(IDENTITIES) do
    local known, unmatched = {}, {}
    for _, one in ipairs(before) do
      local key = identity(one)
      known[key] = known[key] or {}
      table.insert(known[key], one)
    end
    for _, one in ipairs(after) do
      unmatched[#unmatched + 1] = not table.remove(known[identity(one)] or {}) and one or nil
    end
    before, after = {}, unmatched
    for _, left in pairs(known) do
      vim.list_extend(before, left)
    end
  end
  return after, #before
end

---@param baseline mcp.Baseline
---@param check mcp.Check
---@return mcp.Diagnostic[]?
local function found_before(baseline, check)
  local before = vim.iter(baseline.checks):find(function(one)
    return one.client == check.client and one.buf == check.buf
  end)
  return before and before.found
end

---@async
---@param call mcp.Call
---@param baseline mcp.Baseline
---@param outcome mcp.Outcome
---@return mcp.Comparison? comparison nil if no server checks these files
function M.measure(call, baseline, outcome)
  local buffers, touched, actions = {}, {}, {}
  for _, file in ipairs(outcome.files) do
    local buf = file.buffer or file_operations.loaded_buffer(file.path)
    actions[file.action] = true
    if buf and not touched[buf] then
      buffers[#buffers + 1], touched[buf] = buf, file
    end
  end
  lsp_clients.await_attach(buffers, baseline.deadline)
  local checks = diagnostics.checks_of(buffers)
  for _, check in ipairs(baseline.checks) do
    if not baseline.own[check.buf] and not touched[check.buf] and check.found then
      checks[#checks + 1] = { client = check.client, buf = check.buf }
    end
  end
  local attaching = vim.iter(buffers):any(lsp_clients.expected)
  if #checks == 0 then
    return attaching and { status = "pending" } or nil
  end
  local rearranged, waiting = actions.move or actions.delete or actions.restore, {}
  checks = vim.tbl_filter(function(check)
    local able = not rearranged or servers.record(check.client).follows_files == true
    waiting[#waiting + 1] = not able and check.client or nil
    return able
  end, checks)
  diagnostics.collect(call, checks, baseline.deadline)

  local new, fixed, checked = {}, 0, {}
  for _, check in ipairs(checks) do
    local file = touched[check.buf]
    local before = file and file.action == "create" and {} or found_before(baseline, check)
    if before and diagnostics.is_fresh(check) then
      local added, removed = compare(before, check.found, file and file.ranges or {})
      vim.list_extend(new, added)
      fixed, checked[check.buf] = fixed + removed, true
    else
      waiting[#waiting + 1] = check.client
    end
  end
  return {
    status = #waiting == 0 and not attaching and "complete" or "pending",
    new = vim.list_slice(diagnostics.for_agent(new), 1, MAX_LISTED),
    new_count = #new,
    fixed = fixed,
    checked = vim.tbl_count(checked),
    waiting_for = #waiting > 0 and lsp_clients.names(waiting) or nil,
  }
end

return M
