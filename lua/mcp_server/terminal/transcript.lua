-- The end of a terminal's output. It is cleaned only when someone reads it, so a flood costs little.
local Page = require("mcp_server.terminal.page")

---@class mcp.Output
---@field lines string[]
---@field dropped integer lines that came before these
---@field cut? boolean some text came before these

---@class mcp.Transcript
---@field private page mcp.Page
---@field private chunks { data: string, breaks: integer }[]
---@field private bytes integer in `chunks`
---@field private dropped integer
---@field private cut boolean
---@field private skipped? boolean there is a gap between `page` and `chunks`
---@field private width integer
local Transcript = {}
Transcript.__index = Transcript

local MAX_BYTES = 256 * 1024
local MERGE_BYTES = 1024

---@param width integer the terminal's
---@return mcp.Transcript
function Transcript.new(width)
  local fields = { page = Page.new(width), chunks = {}, bytes = 0, dropped = 0, cut = false, width = width }
  return setmetatable(fields, Transcript)
end

---@param data string
---@param breaks integer how many newlines it holds
function Transcript:add(data, breaks)
  local last = self.chunks[#self.chunks]
  if last and #last.data < MERGE_BYTES then
    last.data, last.breaks = last.data .. data, last.breaks + breaks
  else
    self.chunks[#self.chunks + 1] = { data = data, breaks = breaks }
  end
  self.bytes = self.bytes + #data
  while self.bytes - #self.chunks[1].data > MAX_BYTES do
    local oldest = table.remove(self.chunks, 1)
    self.bytes, self.dropped, self.skipped = self.bytes - #oldest.data, self.dropped + oldest.breaks, true
  end
end

---@param lines string[]
---@return string[] lines the same list, without blank lines at its end
function Transcript.trim_end(lines)
  while lines[1] and not lines[#lines]:find("%S") do
    lines[#lines] = nil
  end
  return lines
end

---@return mcp.Output
---@return boolean full_screen whether a program has taken the whole screen
function Transcript:read()
  if self.skipped then
    local full_screen = self.page.full_screen
    self.dropped, self.cut, self.skipped = self.dropped + #self.page.lines - 1, true, false
    self.page = Page.new(self.width)
    self.page.full_screen = full_screen
  end
  if self.chunks[1] then
    self.page:feed(table.concat(vim.tbl_map(function(chunk)
      return chunk.data
    end, self.chunks)))
    local dropped, cut = self.page:trim(MAX_BYTES)
    self.chunks, self.bytes, self.dropped, self.cut = {}, 0, self.dropped + dropped, self.cut or cut
  end
  local lines = Transcript.trim_end(vim.list_slice(self.page.lines))
  return { lines = lines, dropped = self.dropped, cut = self.cut }, self.page.full_screen
end

return Transcript
