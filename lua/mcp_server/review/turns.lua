-- Turns: the changes that an agent makes between a prompt and its answer. Hooks tell where one begins and ends.
-- Without them, a turn is one client's changes up to a pause or the user's next verdict.
local events = require("mcp_server.events")

local M = {}

local PAUSE_MS = 60000

---@class mcp.Turn
---@field id? integer that of its first change
---@field client string
---@field session string
---@field changes integer[] oldest first
---@field shared? integer[] changes without an author, kept in another turn, that may be this one's
---@field time integer when it began, in epoch seconds
---@field open? boolean
---@field hooked? boolean
---@field package timer? uv.uv_timer_t ends it after a pause

---@type table<integer, mcp.Turn?>
local by_id = {}
---@type mcp.Turn[] oldest first
local open = {}

---Tells the user's autocommands.
---@param turn mcp.Turn
---@param pattern string
local function announce(turn, pattern)
  vim.schedule(function()
    local data = { turn = turn.id, client = turn.client, changes = turn.changes }
    vim.api.nvim_exec_autocmds("User", { pattern = pattern, modeline = false, data = data })
  end)
end

---Emits `turn_ended`, with the turn.
---@param turn mcp.Turn
function M.finish(turn)
  if not turn.open then
    return
  end
  if turn.timer then
    turn.timer:close()
  end
  turn.open, turn.timer = nil, nil
  open = vim.tbl_filter(function(other)
    return other ~= turn
  end, open)
  events.emit("turn_ended", turn)
  announce(turn, "McpServerTurnEnded")
end

---@param session string
---@return mcp.Turn?
local function open_turn_of(session)
  for _, turn in ipairs(open) do
    if turn.session == session then
      return turn
    end
  end
end

---@param author { client: string, session: string }
---@param hooked? boolean
---@return mcp.Turn
local function start(author, hooked)
  local turn = { client = author.client, session = author.session, changes = {}, time = os.time(), open = true }
  turn.hooked = hooked
  table.insert(open, turn)
  announce(turn, "McpServerTurnStarted")
  return turn
end

---Begins a turn that lasts until `finish`.
---@param author { client: string, session: string }
---@return mcp.Turn
function M.begin(author)
  local earlier = open_turn_of(author.session)
  if earlier then
    M.finish(earlier)
  end
  return start(author, true)
end

---An agent's hooks and its MCP calls may come with different sessions.
---@param client string
---@return mcp.Turn? turn the one open hooked turn of that kind of agent
local function hooked_turn_of(client)
  local found = vim.tbl_filter(function(turn)
    return turn.hooked and client:lower():find(turn.client:lower(), 1, true) ~= nil
  end, open)
  if #found == 1 then
    return found[1]
  end
end

---@param caller { client: string, session: string }
---@return string session that of the caller's hooks while they have a turn open, else its own
function M.hooks_session(caller)
  local own = open_turn_of(caller.session)
  local turn = own and own.hooked and own or hooked_turn_of(caller.client)
  return turn and turn.session or caller.session
end

---@param caller { client: string, session: string }
---@return table<string, true> sessions under which the caller's changes are recorded
function M.sessions_of(caller)
  return { [caller.session] = true, [M.hooks_session(caller)] = true }
end

---Puts a new change into its turn.
---@param change mcp.Change
---@param turn? mcp.Turn found or begun if absent
function M.add(change, turn)
  turn = turn or open_turn_of(change.session) or hooked_turn_of(change.client) or start(change)
  turn.id = turn.id or change.id
  change.turn, by_id[turn.id] = turn.id, turn
  table.insert(turn.changes, change.id)
  if turn.open and not turn.hooked then
    turn.timer = turn.timer or assert(vim.uv.new_timer())
    turn.timer:start(
      PAUSE_MS,
      0,
      vim.schedule_wrap(function()
        M.finish(turn)
      end)
    )
  end
end

---Notes that a change without an author may be this turn's, so that undoing the turn names it too.
---@param change mcp.Change
---@param turn mcp.Turn
function M.share(change, turn)
  turn.shared = turn.shared or {}
  if not vim.list_contains(turn.shared, change.id) then
    table.insert(turn.shared, change.id)
  end
end

---Puts a stored change back into its turn.
---@param change mcp.Change
function M.restore(change)
  local turn = by_id[change.turn]
    or { id = change.turn, client = change.client, session = change.session, changes = {}, time = change.time }
  by_id[change.turn], turn.time = turn, math.min(turn.time, change.time)
  local index = #turn.changes
  while index > 0 and turn.changes[index] > change.id do
    index = index - 1
  end
  table.insert(turn.changes, index + 1, change.id)
end

---@param is_known fun(change: integer): boolean?
function M.drop_unknown_changes(is_known)
  for id, turn in pairs(by_id) do
    turn.changes = vim.tbl_filter(is_known, turn.changes)
    if #turn.changes == 0 then
      by_id[id] = nil
    end
  end
end

---Ends the turns that have no hooks to end them.
function M.finish_unhooked()
  for _, turn in ipairs(open) do
    if not turn.hooked then
      M.finish(turn)
    end
  end
end

events.on("stopped", M.finish_unhooked)

---@param id integer
---@return mcp.Turn?
function M.get(id)
  return by_id[id]
end

---@return string? client the agent whose turn began last, of those that are in one
function M.working()
  return open[#open] and open[#open].client
end

return M
