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

---An error in parts, for code that shows only some of them. Each part is whole sentences.
---@class mcp.ErrorParts
---@field code mcp.ErrorCode
---@field cause? string
---@field outcome? string that the call had no effect
---@field remedy? string what the agent can do about it
---@field permission? mcp.Permission the option that is off

---@class mcp.Error: mcp.ErrorParts
---@field message string all that the agent reads
---@field damage? boolean what had been done could not be taken back

M.UNCHANGED = "Nothing was changed."

---@param ... string?
---@return string
local function join(...)
  local text = ""
  for index = 1, select("#", ...) do
    local part = select(index, ...)
    if part then
      text = text .. (text:find("[^\n]$") and " " or "") .. part
    end
  end
  return text
end

---@param parts mcp.ErrorParts
---@return mcp.Error
function M.compose(parts)
  return vim.tbl_extend("error", parts, { message = join(parts.cause, parts.outcome, parts.remedy) })
end

---Raises an error which says that nothing was changed.
---@param code mcp.ErrorCode
---@param cause string
---@param remedy? string
function M.refuse(code, cause, remedy)
  error(M.compose({ code = code, cause = cause, outcome = M.UNCHANGED, remedy = remedy }), 0)
end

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

---The message for a failure that came after other work, where "nothing was changed" would be false.
---@param thrown any
---@return string
function M.without_outcome(thrown)
  local failure = M.from(thrown)
  return failure.cause and join(failure.cause, failure.remedy) or failure.message
end

---The message for the user, who cannot follow a remedy that names a tool.
---@param thrown any
---@return string
function M.without_remedy(thrown)
  local failure = M.from(thrown)
  return failure.cause and join(failure.cause, failure.outcome) or failure.message
end

return M
