-- A terminal as its buffer shows it. This is all that is known of one that the user opened.
local Transcript = require("mcp_server.terminal.transcript")
local processes = require("mcp_server.terminal.processes")

local api = vim.api

---What the tools need of a terminal, whoever opened it.
---@class mcp.Terminal
---@field buf integer
---@field channel integer
---@field status fun(self): boolean, integer? whether it runs, and its exit code if that is known
---@field version fun(self): integer changes with the output
---@field read fun(self): mcp.Output
---@field follow fun(self, call: mcp.Call): fun(): mcp.Output reads what comes from now on
---@field stop fun(self, on_done: function)
---@field on_exit table<function, true>
---@field left_processes? boolean its command has ended, and left some in the background

---@class mcp.Screen: mcp.Terminal
local Screen = {}
Screen.__index = Screen

local MAX_LINES = 5000
local ANCHOR_LINES = 5
local EXITED = "^%[Process exited (%d+)%]$"

---@param buf integer
---@return mcp.Screen
function Screen.new(buf)
  return setmetatable({ buf = buf, channel = vim.bo[buf].channel, on_exit = {} }, Screen)
end

---@param channel integer
---@return integer? pid if the channel's job runs
function Screen.pid(channel)
  local runs, pid = pcall(vim.fn.jobpid, channel)
  return runs and pid or nil
end

---@param buf integer
---@param max_lines? integer
---@return mcp.Output
---@return integer? exit_code
function Screen.output(buf, max_lines)
  if not api.nvim_buf_is_loaded(buf) then
    return { lines = {}, dropped = 0 }
  end
  local dropped = math.max(0, api.nvim_buf_line_count(buf) - (max_lines or MAX_LINES))
  local lines = Transcript.trim_end(api.nvim_buf_get_lines(buf, dropped, -1, true))
  local exit_code = tonumber((lines[#lines] or ""):match(EXITED))
  if exit_code then
    lines[#lines] = nil
  end
  return { lines = Transcript.trim_end(lines), dropped = dropped, cut = dropped > 0 }, exit_code
end

function Screen:status()
  if Screen.pid(self.channel) then
    return true
  end
  -- Neovim 0.12 reports the exit code with the channel, and earlier ones in the buffer.
  local reported = api.nvim_get_chan_info(self.channel).exitcode
  return false, reported and reported >= 0 and reported or select(2, Screen.output(self.buf))
end

function Screen:version()
  return api.nvim_buf_is_loaded(self.buf) and api.nvim_buf_get_changedtick(self.buf) or 0
end

function Screen:read()
  return (Screen.output(self.buf))
end

function Screen:follow()
  local before = self:read().lines
  local prompt = table.remove(before) or ""
  local anchor = vim.list_slice(before, math.max(1, #before - ANCHOR_LINES + 1))
  return function()
    local output = self:read()
    -- A full scrollback moves the old lines up, so they are looked for.
    for last = #before, #anchor, -1 do
      if vim.deep_equal(anchor, vim.list_slice(output.lines, last - #anchor + 1, last)) then
        local lines = vim.list_slice(output.lines, last + 1)
        if lines[1] and vim.startswith(lines[1], prompt) then
          lines[1] = lines[1]:sub(#prompt + 1)
        end
        return { lines = lines, dropped = 0 }
      end
    end
    return output
  end
end

function Screen:stop(on_done)
  processes.stop({ group = Screen.pid(self.channel), hang_up = true }, on_done)
end

return Screen
