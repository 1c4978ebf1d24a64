-- Any Lua value as JSON. What JSON cannot hold becomes a string that says what it was.
local errors = require("mcp_server.errors")

local M = {}

local MAX_DEPTH = 64
local MAX_BYTES = 2 * 1024 * 1024

local ESCAPES = { ['"'] = '\\"', ["\\"] = "\\\\", ["\n"] = "\\n", ["\r"] = "\\r", ["\t"] = "\\t" }

---@param value string
---@return string
local function quote(value)
  local escaped = value:gsub('[%z\1-\31"\\]', function(character)
    return ESCAPES[character] or ("\\u%04x"):format(character:byte())
  end)
  -- Bytes that are not UTF-8 pass through; the host turns each into U+FFFD.
  return '"' .. escaped .. '"'
end

---@param value number
---@return string
local function number(value)
  if value ~= value or math.abs(value) == math.huge then
    return quote(tostring(value))
  end
  local short = ("%.15g"):format(value)
  return tonumber(short) == value and short or ("%.17g"):format(value)
end

---@param root any
---@return string
function M.encode(root)
  local pieces, bytes, open = {}, 0, {}
  ---@param piece string
  local function put(piece)
    pieces[#pieces + 1], bytes = piece, bytes + #piece
    if bytes > MAX_BYTES then
      errors.raise("TOO_LARGE", "The value is over 2 MiB as JSON. Return a part of it.")
    end
  end
  ---@param value any
  ---@param depth integer
  local function write(value, depth)
    local kind = type(value)
    if value == nil or value == vim.NIL then
      return put("null")
    elseif kind == "boolean" then
      return put(tostring(value))
    elseif kind == "number" then
      return put(number(value))
    elseif kind ~= "table" then
      return put(quote(kind == "string" and value or "<" .. kind .. ">"))
    elseif open[value] or depth > MAX_DEPTH then
      return put(open[value] and '"<cycle>"' or '"<too deep>"')
    end
    open[value] = true
    local is_list, keys = vim.islist(value), vim.tbl_keys(value)
    table.sort(keys, not is_list and function(a, b)
      return tostring(a) < tostring(b)
    end or nil)
    put(is_list and "[" or "{")
    for index, key in ipairs(keys) do
      put((index > 1 and "," or "") .. (is_list and "" or quote(tostring(key)) .. ":"))
      write(rawget(value, key), depth + 1)
    end
    put(is_list and "]" or "}")
    open[value] = nil
  end
  write(root, 1)
  return table.concat(pieces)
end

return M
