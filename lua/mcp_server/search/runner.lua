-- Runs a search program within limits of time and matches, and keeps only a short part of each line that it prints.
local errors = require("mcp_server.errors")
local process = require("mcp_server.call.process")
local text = require("mcp_server.text")

local M = {}

local MAX_MATCHES = 5000
local MAX_FILES = 20000
local MAX_S = 10
local MAX_TEXT_BYTES = 200

---@param line string
---@param column integer
---@return string text the line, or the part of a long one around the match
local function excerpt(line, column)
  local length = line:sub(-1) == "\r" and #line - 1 or #line
  if length <= MAX_TEXT_BYTES then
    return line:sub(1, length)
  end
  local from = math.max(1, math.min(column, length) - MAX_TEXT_BYTES / 4)
  while from > 1 and text.continues_character(line:byte(from)) do
    from = from - 1
  end
  local part = text.truncate(line:sub(from, math.min(from + MAX_TEXT_BYTES, length)), MAX_TEXT_BYTES)
  return (from > 1 and "…" or "") .. part .. (from + #part <= length and "…" or "")
end

---@param stderr string
---@return boolean
local function lacks_perl_expressions(stderr)
  return (stderr:find("option") or stderr:find("support") or stderr:find("PCRE")) ~= nil
end

---@async
---@param call mcp.Call
---@param program mcp.SearchProgram
---@param query mcp.Query
---@param target mcp.SearchTarget
---@param stdin? string[]
---@return mcp.FoundLine[] lines with only `path` where the query asks for names
function M.run(call, program, query, target, stdin)
  local lines, room = {}, query.names_only and MAX_FILES or MAX_MATCHES
  ---@param record string
  ---@return boolean enough
  local function take(record)
    local found = query.names_only and { path = record } or program.parse(record)
    if found then
      found.text = found.text and excerpt(found.text, found.column or 1)
      room = room - ((found.column or query.names_only) and 1 or 0)
      lines[#lines + 1] = room >= 0 and found or nil
    end
    return room < 0
  end
  local command, env = program.command(query, target)
  local run = process.run(command, {
    cwd = target.folder,
    env = env,
    stdin = stdin,
    timeout_ms = call:fit(MAX_S * 1000),
    separator = query.names_only and "\0" or "\n",
    on_record = take,
  })
  if run.stopped then
    local limit = run.stopped == "time" and MAX_S .. " s" or "its limit of matches"
    call:notice(("The search stopped at %s, so there may be more. Narrow pattern, path or glob."):format(limit))
  end
  -- Status 2 with nothing said is a file that could not be read.
  if (run.code or 0) < 2 or run.stderr == "" or #lines > 0 then
    return lines
  elseif not query.regex then
    errors.raise("EDITOR_ERROR", "%s failed: %s", command[1], run.stderr)
  elseif query.posix or not lacks_perl_expressions(run.stderr) then
    errors.raise(
      "INVALID_ARGUMENT",
      "%s\nCorrect the pattern, or leave out regex to search for plain text.",
      run.stderr
    )
  end
  query.posix = true
  return M.run(call, program, query, target, stdin)
end

return M
