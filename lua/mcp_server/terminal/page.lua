-- Turns what a program prints into plain lines. It acts on the controls that progress displays use, as a
-- terminal would, but never wraps a line and never loses one to a cleared screen.
local text = require("mcp_server.text")

---@class mcp.Page
---@field lines string[]
---@field full_screen boolean a program has switched to the alternate screen, whose text is not kept
---@field private row integer
---@field private column? integer in characters from 0; nil at the end of the line
---@field private unfinished string the start of an escape sequence
---@field private width integer
local Page = {}
Page.__index = Page

local MAX_ESCAPE_BYTES = 4096
local MAX_COLUMN = 1000

---@param width integer the terminal's
---@return mcp.Page
function Page.new(width)
  return setmetatable({ lines = { "" }, row = 1, unfinished = "", width = width, full_screen = false }, Page)
end

---@param line string
---@return integer
local function length(line)
  return line:find("[\128-\255]") and #line:gsub("[\128-\191]", "") or #line
end

---@param line string
---@param characters integer
---@return integer bytes
local function offset(line, characters)
  local at = 0
  for _ = 1, math.min(characters, #line) do
    repeat
      at = at + 1
    until not text.continues_character(line:byte(at + 1))
  end
  return at
end

---@private
---@param piece string
function Page:put(piece)
  if self.full_screen then
    return
  end
  local line, column = self.lines[self.row], self.column
  if not column then
    self.lines[self.row] = line .. piece
    return
  end
  local have, after = length(line), column + length(piece)
  local start = line:sub(1, offset(line, column)) .. (" "):rep(column - have)
  self.lines[self.row] = start .. piece .. line:sub(offset(line, after) + 1)
  self.column = after < have and after or nil
end

---@private
function Page:new_line()
  if not self.full_screen then
    self.row = self.row + 1
    self.column = self.lines[self.row] and 0 or nil
    self.lines[self.row] = self.lines[self.row] or ""
  end
end

---@private
---@return integer
function Page:position()
  return self.column or length(self.lines[self.row])
end

---@private
function Page:clear()
  self.row, self.column = #self.lines, nil
  if self.lines[self.row] ~= "" then
    self:new_line()
  end
end

---@private
---@param rows integer of the screen, where a long line takes several
function Page:up(rows)
  self.column = self:position() % self.width
  while rows > 0 and self.row > 1 do
    self.row = self.row - 1
    rows = rows - math.max(1, math.ceil(length(self.lines[self.row]) / self.width))
  end
end

---@private
---@param parameters string
---@param action string
function Page:control(parameters, action)
  local number = tonumber(parameters:match("^%d+")) or 0
  local count = math.max(1, math.min(number, MAX_COLUMN))
  if parameters == "?1049" or parameters == "?1047" or parameters == "?47" then
    self.full_screen = action == "h"
  elseif self.full_screen or action == "m" or parameters:find("^[<=>?]") then
    return
  elseif action == "H" or (action == "J" and number > 0) then
    self:clear()
  elseif action == "K" or action == "J" then
    local line, column = self.lines[self.row], self:position()
    self.lines[self.row] = number == 0 and line:sub(1, offset(line, column))
      or number == 1 and (" "):rep(column + 1) .. line:sub(offset(line, column + 1) + 1)
      or ""
    self.column = column
    for row = action == "J" and #self.lines or 0, self.row + 1, -1 do
      self.lines[row] = nil
    end
  elseif action == "A" or action == "F" then
    self:up(count)
    self.column = action == "A" and self.column or 0
  elseif action == "B" or action == "E" then
    self.column = action == "B" and self:position() or 0
    self.row = math.min(self.row + count, #self.lines)
  elseif action == "G" then
    self.column = count - 1
  elseif action == "C" or action == "D" then
    self.column = math.max(0, self:position() + (action == "C" and count or -count))
  end
end

---@private
---@param data string
---@param at integer where the escape character is
---@return integer? next where the text goes on, or nil if the sequence is not whole yet
function Page:escape(data, at)
  local kind = data:sub(at + 1, at + 1)
  if kind == "[" then
    local parameters, action, after = data:match("^([0-?]*)[ -/]*(.?)()", at + 2)
    if action ~= "" then
      self:control(parameters, action)
      return after
    end
  elseif kind:find("[]PX^_]") then
    -- It ends with BEL or with another escape sequence.
    local stop = data:find("[\7\27]", at + 2)
    return stop
  else
    local action, after = data:match("^[ -/]*(.?)()", at + 1)
    if kind == "c" then
      self:clear()
    end
    return action ~= "" and after or nil
  end
end

---@param data string any part of the stream
function Page:feed(data)
  -- Colours go in one pass: each piece between two of them would copy its whole line.
  data, self.unfinished = (self.unfinished .. data):gsub("\27%[[%d;:]*m", ""), ""
  local from = 1
  while from <= #data do
    local at = data:find("[%z\1-\8\10-\31\127]", from) or #data + 1
    local byte = data:byte(at)
    if at > from then
      self:put(data:sub(from, at - 1))
    end
    from = at + 1
    if byte == 10 then
      self:new_line()
    elseif byte == 13 and data:byte(from) ~= 10 then
      local line = self.lines[self.row]
      -- Shells make the terminal wrap a long command by printing a space and a return.
      local wraps = not self.column and #line > self.width and line:sub(-1) == " " and length(line) % self.width == 1
      self.lines[self.row], self.column = wraps and line:sub(1, -2) or line, not wraps and 0 or nil
    elseif byte == 8 then
      self.column = math.max(0, self:position() - 1)
    elseif byte == 27 then
      local after = self:escape(data, at)
      if not after and #data - at < MAX_ESCAPE_BYTES then
        self.unfinished = data:sub(at)
      end
      from = after or #data + 1
    end
  end
end

---Drops the oldest text until at most `max_bytes` are left.
---@param max_bytes integer
---@return integer lines how many went
---@return boolean cut whether any text went
function Page:trim(max_bytes)
  local lines, first, bytes = self.lines, #self.lines, #self.lines[#self.lines]
  while first > 1 and bytes < max_bytes do
    first = first - 1
    bytes = bytes + #lines[first] + 1
  end
  if bytes > max_bytes then
    lines[first] = lines[first]:sub(bytes - max_bytes + 1)
  end
  if first > 1 then
    self.lines, self.row = text.slice(lines, first - 1, #lines), math.max(1, self.row - first + 1)
  end
  return first - 1, first > 1 or bytes > max_bytes
end

return Page
