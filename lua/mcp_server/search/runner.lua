-- Runs a search program off the main loop, within limits of time and output.
local errors = require("mcp_server.errors")
local process = require("mcp_server.call.process")

local M = {}

M.MAX_MATCHES = 5000
M.MAX_S = 10
local MAX_BYTES = 8 * 1024 * 1024
local SLICE_NS = 2e6

---@param call mcp.Call
---@return function give_way lets the user act, if a few milliseconds have passed since they last could
function M.pacer(call)
  local slice_end = vim.uv.hrtime() + SLICE_NS
  return function()
    if vim.uv.hrtime() > slice_end then
      call:await(function() end, 1)
      slice_end = vim.uv.hrtime() + SLICE_NS
    end
  end
end

---@class mcp.SearchRun
---@field code? integer absent if it was stopped
---@field stdout string
---@field stderr string
---@field stopped? "matches"|"time"

---@param call mcp.Call
---@param command string[]
---@param options { cwd: string, env?: table<string, string>, stdin?: string|string[] }
---@return mcp.SearchRun
function M.run(call, command, options)
  local chunks, bytes, lines = {}, 0, 0
  ---@type vim.SystemCompleted|"full"|nil
  local outcome = call:await(function(resume)
    local function collect(_, data)
      if not data or lines > M.MAX_MATCHES or bytes > MAX_BYTES then
        return
      end
      chunks[#chunks + 1], bytes, lines = data, bytes + #data, lines + select(2, data:gsub("\n", "\n"))
      if lines > M.MAX_MATCHES or bytes > MAX_BYTES then
        resume("full")
      end
    end
    return process.start(command, vim.tbl_extend("force", options, { stdout = collect }), resume)
  end, call:fit(M.MAX_S * 1000))
  if type(outcome) == "table" then
    return { code = outcome.code, stdout = table.concat(chunks), stderr = vim.trim(outcome.stderr or "") }
  end
  return { stdout = table.concat(chunks), stderr = "", stopped = outcome and "matches" or "time" }
end

---@param call mcp.Call
---@param program mcp.SearchProgram
---@param query mcp.Query
---@param where { cwd: string, target: string, stdin?: string|string[] }
---@return mcp.SearchRun
function M.search(call, program, query, where)
  local command = program.command(query, where.target)
  local run = M.run(call, command, { cwd = where.cwd, env = program.env, stdin = where.stdin })
  -- Status 2 with nothing said is a file that could not be read.
  if (run.code or 0) < 2 or run.stderr == "" or run.stdout ~= "" then
    return run
  elseif
    query.regex
    and not query.posix
    and (run.stderr:find("option") or run.stderr:find("support") or run.stderr:find("PCRE"))
  then
    query.posix = true
    return M.search(call, program, query, where)
  elseif query.regex then
    errors.raise(
      "INVALID_ARGUMENT",
      "%s\nCorrect the pattern, or leave out regex to search for plain text.",
      run.stderr
    )
  end
  error(errors.new("EDITOR_ERROR", "%s failed: %s", command[1], run.stderr), 0)
end

return M
