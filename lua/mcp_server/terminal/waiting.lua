-- Waits for a terminal to finish, to print some text or to fall quiet.
local Call = require("mcp_server.call")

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
---@param call mcp.Call
---@param terminal mcp.Terminal
---@param wait mcp.TerminalWait
---@return boolean found whether the text came
function M.wait(call, terminal, wait)
  local limit, first_version = Call.now() + wait.ms, terminal:version()
  local version, changed = nil, Call.now()
  while true do
    local now = Call.now()
    if terminal:version() ~= version then
      version, changed = terminal:version(), now
      local output = wait.text and table.concat(wait.read().lines, "\n")
      if output and without_echo(output, wait.typed or ""):find(wait.text, 1, true) then
        return true
      end
    end
    local settled = wait.quiet and version ~= first_version and now - changed >= QUIET_MS
    if settled or now >= limit or not terminal:status() then
      return false
    end
    call:await(function(resume)
      terminal.on_exit[resume] = true
      return function()
        terminal.on_exit[resume] = nil
      end
    end, math.min(CHECK_MS, limit - now))
  end
end

return M
