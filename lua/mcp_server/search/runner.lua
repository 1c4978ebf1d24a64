-- Runs a search program off the main loop, within limits of time and output.
local errors = require("mcp_server.errors")
local process = require("mcp_server.call.process")

local M = {}

M.MAX_MATCHES = 5000
M.MAX_S = 10
local MAX_BYTES = 8 * 1024 * 1024

---@async
---@param call mcp.Call
---@param program mcp.SearchProgram
---@param query mcp.Query
---@param where { cwd: string, target: string, stdin?: string|string[] }
---@return mcp.ProcessResult
function M.search(call, program, query, where)
  local command = program.command(query, where.target)
  local run = process.run(command, {
    cwd = where.cwd,
    env = program.env,
    stdin = where.stdin,
    timeout_ms = call:fit(M.MAX_S * 1000),
    max_bytes = MAX_BYTES,
    max_lines = M.MAX_MATCHES,
  })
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
