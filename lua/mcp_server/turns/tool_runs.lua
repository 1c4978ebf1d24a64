-- The agents' tools that are running now, and whose a write made now is.
local events = require("mcp_server.events")

local M = {}

---@class mcp.WrittenFile: mcp.HookFile
---@field left_unsaved? string the path that it was moved from, if the buffer of that has unsaved changes

---From an agent's hook before a tool to its hook after it. :McpServerWatch is one long run.
---@class mcp.ToolRun
---@field turn mcp.Turn
---@field kind "edit"|"shell"|"watch"
---@field tool string the agent's name for it
---@field id string pairs the two hooks
---@field paths? table<string, true> the files that an edit names
---@field since number epoch milliseconds
---@field late? boolean its beginning was heard of only after the agent had gone on
---@field doubtful? boolean its end is overdue, so it may have been refused, or interrupted
---@field contested? boolean one of its writes may have been another agent's
---@field changes table<"own"|"anonymous", mcp.Change>
---@field files table<string, mcp.WrittenFile> what it has changed so far
---@field shown_bytes integer how much of the new text has been given to the review

---Oldest first.
---@type mcp.ToolRun[]
local runs = {}

---@return mcp.ToolRun[]
function M.list()
  return runs
end

---Emits `agent_command_started` for a shell command, and `M.remove` emits `agent_command_ended`.
---@param run mcp.ToolRun
function M.add(run)
  runs = vim.list_extend(vim.list_slice(runs), { run })
  if run.kind == "shell" then
    events.emit("agent_command_started")
  end
end

---@param run mcp.ToolRun
function M.remove(run)
  runs = vim.tbl_filter(function(other)
    return other ~= run
  end, runs)
  if run.kind == "shell" then
    events.emit("agent_command_ended")
  end
end

---@param turn mcp.Turn
---@return mcp.ToolRun[]
function M.of_turn(turn)
  return vim.tbl_filter(function(run)
    return run.turn == turn
  end, runs)
end

---A tool that names the file is likelier than a command, and either than whoever :McpServerWatch waits for.
local RANKS = { edit = 3, shell = 2, watch = 1 }

---@param path string
---@param ending? mcp.ToolRun whose hook after it has just come
---@return mcp.ToolRun? run nil if the write is nobody's change
---@return boolean? anonymous whether another agent, or none, may have made it
---@return boolean? has_rival whether another agent may have
function M.writer_of(path, ending)
  local able, best, best_rank = {}, nil, 0
  for _, run in ipairs(runs) do
    if not run.paths or run.paths[path] then
      able[#able + 1] = run
      local rank = run.doubtful and 0 or RANKS[run.kind]
      if rank > best_rank or rank == best_rank and (not ending or best ~= ending) then
        best, best_rank = run, rank
      end
    end
  end
  if not best then
    return nil
  end
  local has_rival = vim.iter(able):any(function(run)
    return run.kind == best.kind and run.turn ~= best.turn and not (run.doubtful and run.kind == "edit")
  end)
  return best, best.doubtful or has_rival, has_rival
end

return M
