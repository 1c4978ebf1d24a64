-- A server's text edits, applied to a list of lines or turned into edits of whole lines.
local compat = require("mcp_server.compat")
local errors = require("mcp_server.errors")
local text = require("mcp_server.text")

local M = {}

---@param lines string[]
---@param edits lsp.TextEdit[]
---@param encoding string
---@param ends_line boolean whether the server's copy of the text ends with a newline
---@param first? integer the 0-based number of the first of `lines`
---@return string content
function M.apply(lines, edits, encoding, ends_line, first)
  local content = table.concat(lines, "\n") .. (ends_line and "\n" or "")
  local starts, offset = {}, 0
  for index, line in ipairs(lines) do
    starts[index], offset = offset, offset + #line + 1
  end
  ---@param position lsp.Position
  ---@return integer
  local function offset_of(position)
    local index = position.line + 1 - (first or 0)
    local line = lines[index]
    return line and starts[index] + compat.to_bytes(line, encoding, position.character) or #content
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
      errors.refuse("EDITOR_ERROR", "The language server's edits overlap.", "Use edit_text.")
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

---Reads only the lines that the edits touch, so a few edits to a large buffer cost little.
---@param buf integer with the text that the edits were made for
---@param edits lsp.TextEdit[]
---@param encoding string
---@return mcp.Edit[]
function M.by_line(buf, edits, encoding)
  local count, spans = vim.api.nvim_buf_line_count(buf), {}
  for index, edit in ipairs(edits) do
    local first, last = math.min(edit.range.start.line, count - 1), math.min(edit.range["end"].line + 1, count)
    spans[index] = { first = first, last = math.max(last, first + 1), edits = { edit }, order = index }
  end
  table.sort(spans, function(a, b)
    return a.first < b.first or (a.first == b.first and a.order < b.order)
  end)
  local joined = {}
  for _, span in ipairs(spans) do
    local open = joined[#joined]
    if open and span.first <= open.last then
      open.last, open.edits[#open.edits + 1] = math.max(open.last, span.last), span.edits[1]
    else
      joined[#joined + 1] = span
    end
  end
  local result = {}
  for _, span in ipairs(joined) do
    local old = vim.api.nvim_buf_get_lines(buf, span.first, span.last, true)
    local content = M.apply(old, span.edits, encoding, span.last < count or vim.bo[buf].endofline, span.first)
    vim.list_extend(result, text.diff(old, content == "" and {} or M.lines_of(content), span.first))
  end
  return result
end

return M
