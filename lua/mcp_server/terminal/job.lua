-- A terminal that an agent started: a real Neovim terminal, whose raw output is kept beside it.
local Screen = require("mcp_server.terminal.screen")
local Transcript = require("mcp_server.terminal.transcript")
local async = require("mcp_server.call.async")
local compat = require("mcp_server.compat")
local events = require("mcp_server.terminal.events")
local processes = require("mcp_server.terminal.processes")
local silence = require("mcp_server.user.silence")
local trace = require("mcp_server.git.trace")

local api = vim.api

---@class mcp.Job: mcp.Terminal
---@field name string
---@field exit_code? integer
---@field ended? number
---@field package pid integer
---@field package width integer
---@field package height integer
---@field package interactive boolean
---@field package whole mcp.Transcript
---@field package followers table<mcp.Transcript, true>
---@field package received integer
---@field package recent string the last bytes, in which the end mark may have begun
---@field package drained? boolean
local Job = {}
Job.__index = Job

local SCROLLBACK = 5000

---@package
---@param pieces string[] the output, split at its newlines
function Job:receive(pieces)
  for index = 1, #pieces do
    -- Within a piece, a newline stands for NUL.
    if pieces[index]:find("\n", 1, true) then
      pieces[index] = pieces[index]:gsub("\n", "")
    end
  end
  local data = table.concat(pieces, "\n")
  self.received = self.received + #data
  for transcript in pairs(self.followers) do
    transcript:add(data, #pieces - 1)
  end
  local recent = self.recent .. data
  self.recent = recent:sub(1 - #processes.END_MARK)
  local left = not (self.exit_code or self.drained)
    and recent:find("\27]7717;", 1, true)
    and recent:match(processes.END_MARK)
  if left then
    self.drained, self.left_processes = true, left == "1"
    events.before_close(self.buf)
    -- After a long prompt the script has given up waiting, and its number may be another process's.
    if Screen.pid(self.channel) then
      vim.uv.kill(self.pid, "sigusr1")
    end
  end
end

---@package
---@param exit_code integer
function Job:exited(exit_code)
  self.exit_code, self.ended = exit_code, async.now()
  events.after_close(self.buf, exit_code)
  processes.exited(self.pid)
  if not self.drained then
    -- Its buffer was closed, which by itself leaves processes that ignore a hang-up.
    processes.stop({ group = self.pid, label = processes.label(self.buf) })
  end
  for listener in pairs(self.on_exit) do
    listener()
  end
end

---A restored session runs what follows the colon, so the name is given as a comment.
---@package
---@param cwd string
function Job:rename(cwd)
  local old = api.nvim_buf_get_name(self.buf)
  api.nvim_buf_set_name(self.buf, ("term://%s//%d:#%s"):format(vim.fn.fnamemodify(cwd, ":~"), self.pid, self.name))
  vim.b[self.buf].term_title = self.name
  if vim.fn.bufexists(old) == 1 and vim.fn.bufadd(old) ~= self.buf then
    api.nvim_buf_delete(vim.fn.bufadd(old), { force = true })
  end
end

---Starts a command in an empty buffer, at the size of the window that shows it.
---@param buf integer
---@param spec { command: string?, cwd: string, name: string }
---@return mcp.Job
function Job.start(buf, spec)
  local fields =
    { buf = buf, name = spec.name, interactive = not spec.command, received = 0, recent = "", on_exit = {} }
  local self = setmetatable(fields, Job) --[[@as mcp.Job]]
  local options = {
    cwd = spec.cwd,
    env = {
      MCP_SERVER_TERMINAL = processes.label(buf),
      GIT_TRACE2_EVENT = trace.path(),
      -- A pager would wait for a key that nobody presses.
      PAGER = "cat",
      GIT_PAGER = "cat",
    },
    on_stdout = function(_, pieces)
      self:receive(pieces)
    end,
    on_exit = function(_, exit_code)
      self:exited(exit_code)
    end,
  }
  silence.with_options({ eventignore = "all" }, {}, function()
    api.nvim_buf_call(buf, function()
      self.width, self.height = api.nvim_win_get_width(0), api.nvim_win_get_height(0)
      self.whole = Transcript.new(self.width)
      self.followers = { [self.whole] = true }
      vim.bo.scrollback = SCROLLBACK
      self.channel = compat.open_terminal(processes.command_line(spec.command), options)
      self.pid = vim.fn.jobpid(self.channel)
      processes.started(self.pid)
      vim.cmd("setlocal nomodifiable undolevels=-1 bufhidden=hide scrollback=" .. SCROLLBACK)
      -- A window follows the output while its cursor is on the last line.
      api.nvim_win_set_cursor(0, { api.nvim_buf_line_count(buf), 0 })
    end)
    self:rename(spec.cwd)
  end)
  events.postpone_open(buf)
  return self
end

function Job:status()
  return not self.exit_code, self.exit_code
end

function Job:version()
  return self.received
end

---What a full-screen program shows, without the scrollback above it.
---@package
---@return mcp.Output
function Job:screen()
  local heights = vim.tbl_map(vim.fn.winheight, vim.fn.win_findbuf(self.buf))
  self.height = heights[1] and math.max(unpack(heights)) or self.height
  return { lines = Screen.output(self.buf, self.height).lines, dropped = 0 }
end

function Job:read()
  local output, full_screen = self.whole:read()
  return full_screen and not self.exit_code and self:screen() or output
end

function Job:follow(call)
  local transcript = Transcript.new(self.width)
  self.followers[transcript] = true
  call:on_end(function()
    self.followers[transcript] = nil
  end)
  return function()
    local _, full_screen = self.whole:read()
    return full_screen and not self.exit_code and self:screen() or (transcript:read())
  end
end

function Job:stop(on_done)
  local group = not self.exit_code and self.pid or nil
  if group then
    events.before_close(self.buf)
  end
  processes.stop({ group = group, label = processes.label(self.buf), hang_up = self.interactive }, on_done)
end

return Job
