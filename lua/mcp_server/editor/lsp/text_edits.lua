-- A server's text edits, applied to a list of lines.
local compat = require("mcp_server.compat")
local errors = require("mcp_server.errors")
local text = require("mcp_server.editor.text")

local M = {}

---@param lines string[]
---@param edits lsp.TextEdit[]
---@param encoding string
---@param ends_line boolean whether the server's copy of the text ends with a newline
---@return string content
function M.apply(lines, edits, encoding, ends_line)
  local content = table.concat(lines, "\n") .. (ends_line and "\n" or "")
  local starts, offset = {}, 0
  for index, line in ipairs(lines) do
    starts[index], offset = offset, offset + #line + 1
  end
  ---@param position lsp.Position
  ---@return integer
  local function offset_of(position)
    local line = lines[position.line + 1]
    return line and starts[position.line + 1] + compat.to_bytes(line, encoding, position.character) or #content
  end
  local spans = {}
  for index, edit in ipairs(edits) do
    if type(edit.newText) ~= "string" then
      errors.raise("EDITOR_ERROR", "The language server sent a snippet, which only the user can fill in.")
    end
    local new = edit.newText:gsub("\r\n", "\n")
    spans[index] = { from = offset_of(edit.range.start), to = offset_of(edit.range["end"]), new = new, order = index }
  end
  table.sort(spans, function(a, b)
    return a.from < b.from or (a.from == b.from and (a.to < b.to or (a.to == b.to and a.order < b.order)))
  end)
  local pieces, done = {}, 0
  for _, span in ipairs(spans) do
    if span.from < done or span.to < span.from then
      errors.raise("EDITOR_ERROR", "The language server's edits overlap. Nothing was changed. Use edit_text.")
    end
    pieces[#pieces + 1] = content:sub(done + 1, span.from) .. span.new
    done = span.to
  end
  return table.concat(pieces) .. content:sub(done + 1)
end

---@param content string
---@return string[] lines
---@return boolean ends_line
function M.lines_of(content)
  local ends_line = content:sub(-1) == "\n"
  return text.split(ends_line and content:sub(1, -2) or content), ends_line
end

return M
