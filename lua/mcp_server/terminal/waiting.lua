-- Waits for a terminal to finish, to print some text or to fall quiet.
local async = require("mcp_server.call.async")

local M = {}

local CHECK_MS = 20
local QUIET_MS = 250

---The output without the terminal's echo of what was typed, which must not pass for the program's answer.
---@param output string
---@param typed string
---@return string
local function without_echo(output, typed)
  local from = 1
  for line in typed:gmatch("[^\r\n]+") do
    line = vim.trim(line)
    local first, last = output:find(line, from, true)
    if first then
      output, from = output:sub(1, first - 1) .. output:sub(last + 1), first
    elseif vim.startswith(line, vim.trim(output:sub(from))) then
      return output:sub(1, from - 1)
    end
  end
  return output
end

---@class mcp.TerminalWait
---@field ms number the longest wait
---@field read fun(): mcp.Output
---@field text? string ends the wait once it is in the output
---@field typed? string
---@field quiet? boolean a pause after some output ends the wait

---Returns when the terminal's program ends, if not before.
---@async
---@param terminal mcp.Terminal
---@param wait mcp.TerminalWait
---@return boolean found whether the text came
function M.wait(terminal, wait)
  local first_version, version, changed, found = terminal:version(), nil, 0, false
  local function is_over()
    if terminal:version() ~= version then
      version, changed = terminal:version(), async.now()
      local output = wait.text and table.concat(wait.read().lines, "\n")
      found = output ~= nil and without_echo(output, wait.typed or ""):find(wait.text, 1, true) ~= nil
    end
    local settled = wait.quiet and version ~= first_version and async.now() - changed >= QUIET_MS
    return found or settled or not terminal:status()
  end
  local function on_exit(resume)
    terminal.on_exit[resume] = true
    return function()
      terminal.on_exit[resume] = nil
    end
  end
  async.wait_until(is_over, { deadline = async.now() + wait.ms, poll_ms = CHECK_MS, wake = on_exit })
  return found
end

return M
