-- Failures that reach the agent as `CODE: cause and remedy`.
local M = {}

---@alias mcp.ErrorCode
---| "PERMISSION_DENIED"
---| "PATH_NOT_ALLOWED"
---| "INVALID_ARGUMENT"
---| "NOT_FOUND"
---| "AMBIGUOUS"
---| "STALE"
---| "CONFLICT"
---| "EDITOR_BUSY"
---| "NO_LANGUAGE_SERVER"
---| "TIMEOUT"
---| "TOO_LARGE"
---| "EDITOR_ERROR"

---@class mcp.Error
---@field code mcp.ErrorCode
---@field message string

---@param code mcp.ErrorCode
---@param format string
---@param ... any
---@return mcp.Error
function M.new(code, format, ...)
  return { code = code, message = select("#", ...) > 0 and format:format(...) or format }
end

---@param code mcp.ErrorCode
---@param format string
---@param ... any
function M.raise(code, format, ...)
  error(M.new(code, format, ...), 0)
end

---Neovim's own words, without the Lua positions and traceback around them.
---@param thrown any
---@return string
function M.describe(thrown)
  if type(thrown) == "table" then
    return type(thrown.message) == "string" and thrown.message or vim.inspect(thrown)
  end
  local text = tostring(thrown):gsub("\n?%s*stack traceback:.*", "")
  local stripped
  repeat
    text, stripped = text:gsub("^[^\n:]+:%d+: ", "")
  until stripped == 0
  return (text:gsub("^nvim_exec2%(%)[^:]*: ", ""):gsub("^Vim%(?%a*%)?:", ""))
end

---@param thrown any
---@return mcp.Error
function M.from(thrown)
  if type(thrown) == "table" and type(thrown.code) == "string" and type(thrown.message) == "string" then
    return thrown
  end
  return M.new("EDITOR_ERROR", M.describe(thrown))
end

return M
