-- Gets the user's message to an agent: pasted into its prompt, or kept for its next hook or call.
local async = require("mcp_server.call.async")
local foreground = require("mcp_server.ask.foreground")
local message = require("mcp_server.ask.message")
local note_news = require("mcp_server.feedback.notes")
local paste = require("mcp_server.ask.paste")
local recipients = require("mcp_server.ask.recipients")
local turns = require("mcp_server.turns")
local waiting = require("mcp_server.ask.waiting")

local M = {}

---`working` and `kept` wait for the agent. So does `not shown`, a paste that its prompt did not take.
---@alias mcp.AskOutcome "pasted"|"working"|"kept"|"not shown"|"cancelled"

---The agent that the user chose among several.
---@type mcp.Recipient?
local chosen

---@param recipient mcp.Recipient
---@return string
local function label_of(recipient)
  if recipient.terminal then
    return ("%s, in the terminal of buffer %d"):format(recipient.name, recipient.terminal.buf)
  end
  return recipient.pid and ("%s, process %d"):format(recipient.name, recipient.pid) or recipient.name
end

---@async
---@param list mcp.Recipient[] of several
---@return mcp.Recipient? recipient nil if the user cancels
local function choose(list)
  for _, recipient in ipairs(chosen and list or {}) do
    if recipients.is_same(assert(chosen), recipient) then
      return recipient
    end
  end
  chosen = async.await(function(resume)
    -- Neovim's own list waits for a key. Inside this task, that would hold up every call.
    vim.schedule(function()
      vim.ui.select(list, { prompt = "Ask which agent?", format_item = label_of }, resume)
    end)
  end)
  return chosen
end

---@param recipient mcp.Recipient
---@return boolean
local function is_working(recipient)
  if recipients.is_in_call(recipient) then
    return true
  end
  local in_turn = vim.iter(vim.tbl_keys(recipient.sessions)):any(turns.is_open)
  return in_turn and not (recipient.terminal and paste.looks_idle(recipient.terminal))
end

---@async
---@param ask mcp.Ask
---@param to mcp.Recipient in a terminal
---@return mcp.AskOutcome
local function paste_into(ask, to)
  local terminal, news = assert(to.terminal), note_news.open()
  -- Where the system does not tell the agent's directory, the paths stay absolute.
  local directory = vim.uv.fs_realpath(("/proc/%d/cwd"):format(terminal.pid)) or "."
  local result = paste.send(terminal, message.for_prompt(ask, news, directory))
  if result == "not sent" then
    return "kept"
  elseif result == "not shown" then
    return "not shown"
  end
  waiting.note_pasted(ask, to, news)
  return "pasted"
end

---@async
---@param ask mcp.Ask
---@return mcp.AskOutcome
---@return mcp.Recipient? recipient nil if the message is for whichever agent comes first
function M.send(ask)
  local list = recipients.list(foreground.list())
  ---@type mcp.Recipient?
  local to = list[1]
  if #list > 1 then
    to = choose(list)
    if not to then
      return "cancelled"
    end
  end
  local outcome = "kept"
  if to and is_working(to) then
    outcome = "working"
  elseif to and to.terminal then
    outcome = paste_into(ask, to)
  elseif #list == 1 and recipients.is_client_only(list[1]) then
    -- It may have ended since its last call.
    to = nil
  end
  if outcome ~= "pasted" then
    waiting.add(ask, to)
  end
  return outcome, to
end

return M
