-- The one handler of agents' hooks. It keeps each agent's turn, and what the agent writes to the disk during its
-- tools becomes that turn's changes. Events may come unpaired, late or twice.
local async = require("mcp_server.call.async")
local events = require("mcp_server.events")
local live_reload = require("mcp_server.edit.live_reload")
local paths = require("mcp_server.files.paths")
local process = require("mcp_server.call.process")
local queue = require("mcp_server.turns.queue")
local review_turns = require("mcp_server.review.turns")
local steps = require("mcp_server.turns.steps")
local tool_runs = require("mcp_server.turns.tool_runs")
local unsaved_lines = require("mcp_server.turns.unsaved_lines")

local M = {}

---The longest that an agent is held up. The work then goes on in the background.
local WAIT_MS = 1500
---A turn ends after this long without an event.
local SILENCE_MS = { thinking = 5 * 60 * 1000, in_tool = 30 * 60 * 1000 }
local CHECK_MS = 1000

---@class mcp.HookedAgent
---@field turn mcp.Turn
---@field heard_at number epoch milliseconds
---@field pid? integer
---@field check mcp.Task that ends the turn if the agent does not

---The agents that are in a turn, by session.
---@type table<string, mcp.HookedAgent>
local agents = {}

---Queues a step, and waits for it as long as the agent can.
---@async
---@param event { at: number, late?: boolean }
---@param step async fun(time: mcp.StepTime)
---@param on_end? function is called however the step ends
local function run_step(event, step, on_end)
  local wait_ms = event.late and 0 or WAIT_MS
  local time = steps.time(event.late and event.at or async.wall_time(), wait_ms)
  ---@async
  local function work()
    step(time)
  end
  if event.late then
    return queue.add(work, on_end)
  end
  async.await(function(resume)
    queue.add(work, function()
      resume()
      return on_end and on_end()
    end)
  end, wait_ms)
end

---@async
---@param session string
---@param event { at: number, late?: boolean }
local function end_turn(session, event)
  local agent = agents[session]
  if not agent then
    return
  end
  agents[session] = nil
  agent.check:cancel()
  ---@async
  run_step(event, function(time)
    steps.end_turn(agent.turn, time)
  end, function()
    steps.close_turn(agent.turn)
  end)
end

---@param agent mcp.HookedAgent
---@return boolean
local function has_left(agent)
  local silence = #tool_runs.of_turn(agent.turn) > 0 and SILENCE_MS.in_tool or SILENCE_MS.thinking
  return agent.pid ~= nil and not process.is_running(agent.pid) or async.wall_time() - agent.heard_at > silence
end

---@param call mcp.Call
---@param event mcp.HookEvent
---@return mcp.Turn turn the open one, or a new one
local function turn_of(call, event)
  local session = call.session
  if not agents[session] then
    local agent = { turn = review_turns.begin({ client = call.client, session = session }) }
    -- The number of a process in a sandbox means nothing here.
    if event.pid and process.is_running(event.pid) then
      agent.pid = event.pid
    end
    ---@async
    agent.check = async.spawn("turn", function()
      repeat
        async.sleep(CHECK_MS)
      until has_left(agent)
      end_turn(session, { at = async.wall_time(), late = true })
    end)
    agents[session] = agent
  end
  agents[session].heard_at = event.at
  return agents[session].turn
end

---@param event mcp.HookEvent
---@return string
local function id_of(event)
  return ("%s %s"):format(event.kind, event.call_id or "")
end

---@async
---@param call mcp.Call
---@param event mcp.HookEvent
---@return mcp.HookReply
local function before_tool(call, event)
  local turn, kind = turn_of(call, event), event.kind
  local refusal = not event.late and unsaved_lines.refusal(event.edits or {})
  if refusal then
    return { refusal = refusal }
  elseif kind == "edit" or kind == "shell" then
    local tool = { kind = kind, name = event.tool or kind, id = id_of(event), paths = event.paths }
    ---@async
    run_step(event, function(time)
      steps.begin_tool(turn, tool, time)
    end)
  end
  return {}
end

---@async
---@param call mcp.Call
---@param event mcp.HookEvent
---@return mcp.HookReply
local function after_tool(call, event)
  local agent, files = agents[call.session], {}
  if agent then
    agent.heard_at = event.at
  end
  if event.kind == "read" then
    for _, notice in ipairs(unsaved_lines.after_read(event.paths)) do
      call:notice(notice)
    end
    return {}
  elseif not agent then
    return {}
  end
  ---@async
  run_step(event, function(time)
    files = steps.end_tool(agent.turn, id_of(event), time)
  end)
  for _, file in ipairs(files) do
    if file.left_unsaved then
      local notice = "The user has unsaved changes in %s, which you moved. They are not in %s, and their next save "
        .. "makes the old file again. Tell them."
      call:notice(notice:format(file.left_unsaved, file.path))
    end
    local buf = paths.loaded_buffer(file.path)
    if buf then
      file.buffer, file.behind = buf, live_reload.now(call, buf)
    end
    async.give_way()
  end
  return { files = files }
end

---@async
---@param call mcp.Call
---@param event mcp.HookEvent
---@return mcp.HookReply
function M.handle(call, event)
  event.paths = vim
    .iter(event.paths or {})
    :map(function(path)
      return paths.join(event.cwd, path)
    end)
    :totable()
  if event.event == "before" then
    return before_tool(call, event)
  elseif event.event == "after" then
    return after_tool(call, event)
  end
  end_turn(call.session, event)
  if event.event == "prompt" then
    turn_of(call, event)
    run_step({ at = event.at, late = true }, steps.begin_turn)
  end
  return {}
end

---@param session string of an agent's hooks
---@return boolean
function M.is_open(session)
  return agents[session] ~= nil
end

events.on("stopped", function()
  for _, agent in pairs(agents) do
    agent.check:cancel()
    review_turns.finish(agent.turn)
  end
  agents = {}
end)

return M
