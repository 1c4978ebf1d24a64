-- Hints for an agent that has misread text: characters that look alike, and line numbers taken for content.
local text = require("mcp_server.text")

local M = {}

---@param content string
---@param at integer any byte of the character
---@return integer? code point
local function character_at(content, at)
  if at < 1 or at > #content then
    return nil
  end
  while at > 1 and text.continues_character(content:byte(at)) do
    at = at - 1
  end
  return content:byte(at) < 128 and content:byte(at) or vim.fn.char2nr(content:match("^.[\128-\191]*", at))
end

---Names two differing characters, where an excerpt may not show that they differ.
---@param content string
---@param at integer
---@param wanted string
---@param wanted_at integer
---@return string sentence followed by a space, or ""
function M.name_difference(content, at, wanted, wanted_at)
  local found, expected = character_at(content, at), character_at(wanted, wanted_at)
  if not found or not expected or found == expected then
    return ""
  elseif math.max(found, expected) > 126 or math.max(found, expected) == 32 and math.min(found, expected) == 9 then
    return ("Next to the part that matches, the file has U+%04X where old_text has U+%04X. "):format(found, expected)
  end
  return ""
end

---@param lines string[]
---@return integer? first the number that they start with, if they count on from it as in get_buffer's result
local function numbered_from(lines)
  local first = tonumber((lines[1] or ""):match("^(%d+):"))
  for index, line in ipairs(first and lines or {}) do
    local is_end = index == #lines and line == ""
    if not is_end and not vim.startswith(line .. " ", ("%d: "):format(first + index - 1)) then
      return nil
    end
  end
  return first
end

---Tells the agent if new text seems to have get_buffer's line numbers in it, and the text that it replaced has none.
---@param call mcp.Call
---@param old string
---@param new string
---@param line? integer where the new text starts; a single line counts only if it has this number
function M.check_line_numbers(call, old, new, line)
  if not new:find("^%d+:") or old:find("^%d+:") then
    return
  end
  local lines = text.split(new)
  local first = numbered_from(lines)
  if first and (first == line or #lines > 1 and lines[2] ~= "") then
    local notice = 'The new lines start with "%d: " and so on, which look like the line numbers of get_buffer. They '
      .. "were written as given. If that was not meant, undo the change and send the lines without them."
    call:notice(notice:format(first))
  end
end

return M
