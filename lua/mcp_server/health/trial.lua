-- A host that runs only for :checkhealth, so that a stopped server can be checked too and stays stopped.
local async = require("mcp_server.call.async")
local config = require("mcp_server.config")
local host = require("mcp_server.server.host")
local subscribers = require("mcp_server.server.subscribers")

local M = {}

local START_MS = 15000

---Listens for a moment, to see whether that is possible.
---@param address string
---@param port integer
---@return integer? port the one that was free
---@return string? problem
function M.try_port(address, port)
  local socket = assert(vim.uv.new_tcp())
  local valid, bound, problem = pcall(socket.bind, socket, address, port)
  if valid and bound then
    bound, problem = socket:listen(1, function() end)
  end
  local name = valid and bound and socket:getsockname() or nil
  socket:close()
  return name and name.port, valid and problem or tostring(bound)
end

---@param port integer
---@return boolean
local function accepts(port)
  local socket, connected = assert(vim.uv.new_tcp()), nil
  socket:connect("127.0.0.1", port, function(failure)
    connected = not failure
  end)
  vim.wait(1000, function()
    return connected ~= nil
  end, 1)
  socket:close()
  return connected == true
end

---Runs `check` against a host on a free loopback port, and ends that host.
---@param check fun(url: string)
---@return string? problem why no host came up
function M.with_host(check)
  local port, problem = M.try_port("127.0.0.1", 0)
  if not port then
    return "no loopback port is free: " .. tostring(problem)
  end
  local stderr, exit_code = "", nil
  local channel = vim.fn.jobstart({ vim.fs.normalize((config.read("node"))), host.entry }, {
    rpc = true,
    on_stderr = function(_, lines)
      stderr = stderr .. table.concat(lines, "\n")
    end,
    on_exit = function(_, code)
      exit_code = code
    end,
  })
  pcall(vim.rpcnotify, channel, "mcp_server:start", {
    channel = channel,
    port = port,
    host = "127.0.0.1",
    settings = subscribers.subscribe(channel),
  })
  local listening, give_up = false, async.now() + START_MS
  while not listening and not exit_code and async.now() < give_up do
    local _, reason = vim.wait(20)
    if reason == -2 then
      break
    end
    listening = accepts(port)
  end
  local checked, failure = true, nil
  if listening then
    checked, failure = pcall(check, ("http://127.0.0.1:%d/mcp"):format(port))
  end
  subscribers.unsubscribe(channel)
  vim.fn.jobstop(channel)
  if not checked then
    error(failure, 0)
  elseif not listening then
    local said = stderr:match("[^\n]*Error[^\n]*") or stderr:match("[^\n]+") or "it printed nothing"
    return exit_code and ("it ended with code %d: %s"):format(exit_code, said:sub(1, 300)) or "it did not listen"
  end
end

return M
