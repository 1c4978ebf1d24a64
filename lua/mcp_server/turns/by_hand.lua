-- :McpServerWatch, a turn for an agent without hooks. Every write to the project from outside this editor is part of it.
local async = require("mcp_server.call.async")
local events = require("mcp_server.events")
local notify = require("mcp_server.user.notify")
local queue = require("mcp_server.turns.queue")
local review_turns = require("mcp_server.review.turns")
local steps = require("mcp_server.turns.steps")

local M = {}

---Writes are recorded once they have paused, so that the files of one command make one change.
local PAUSE_MS = 200
local MAX_DELAY_MS = 2000
---How long the first snapshot is waited for, before the user is told to go ahead.
local SNAPSHOT_MS = 1500

---@type { turn: mcp.Turn, written_at: number, pause?: mcp.Task }?
local watching

events.on("written_outside", function()
  local current = watching
  if not current then
    return
  end
  current.written_at = async.now()
  if not current.pause or current.pause.ended then
    ---@async
    current.pause = async.spawn("turn", function()
      local latest = async.now() + MAX_DELAY_MS
      while async.now() < math.min(latest, current.written_at + PAUSE_MS) do
        async.sleep(current.written_at + PAUSE_MS - async.now())
      end
      queue.add(steps.collect)
    end)
  end
end)

function M.start()
  if watching then
    return notify.info("already watching. :McpServerWatch! ends it")
  end
  local turn = review_turns.begin({ client = "outside", session = ":McpServerWatch" })
  local time = steps.time(async.wall_time(), 0)
  time.deadline = async.now() + SNAPSHOT_MS
  watching = { turn = turn, written_at = 0 }
  ---@async
  queue.add(function()
    steps.begin_tool(turn, { kind = "watch", name = "watch", id = "watch" }, time)
    notify.info("watching for outside writes. :McpServerWatch! ends it")
    steps.collect()
  end)
end

---@return mcp.Turn? turn that was being watched
local function forget()
  local current = watching
  watching = nil
  if current and current.pause then
    current.pause:cancel()
  end
  return current and current.turn
end

function M.finish()
  local turn, time = forget(), steps.time(async.wall_time(), 0)
  if not turn then
    return notify.info("not watching. :McpServerWatch starts it")
  end
  ---@async
  queue.add(function()
    steps.end_turn(turn, time)
    notify.info("no longer watching")
  end, function()
    steps.close_turn(turn)
  end)
end

events.on("stopped", function()
  local turn = forget()
  if turn then
    review_turns.finish(turn)
  end
end)

return M
