-- A hunk's old lines as virtual lines, in their syntax colours where tree-sitter highlights the buffer.
local text = require("mcp_server.text")

local M = {}

local MAX_LINES = 200
-- A virtual line does not wrap, so no more than this can be seen.
local MAX_LINE_BYTES = 500

---@param buf integer
---@param lines string[]
---@return string[][] groups for each line, the highlight group of each byte that has one
local function syntax_of(buf, lines)
  local groups = vim.tbl_map(function()
    return {}
  end, lines)
  if not vim.b[buf].ts_highlight then
    return groups
  end
  local language = assert(vim.treesitter.get_parser(buf)):lang()
  local query, source = vim.treesitter.query.get(language, "highlights"), table.concat(lines, "\n")
  if not query then
    return groups
  end
  local tree = assert(vim.treesitter.get_string_parser(source, language):parse())[1]
  for id, node in query:iter_captures(tree:root(), source) do
    local name = query.captures[id]
    local first, from, last, to = node:range()
    local is_colour = not name:find("^_") and not name:find("spell$")
    for row = first + 1, is_colour and math.min(last + 1, #lines) or 0 do
      for byte = row == first + 1 and from + 1 or 1, row == last + 1 and to or #lines[row] do
        groups[row][byte] = ("@%s.%s"):format(name, language)
      end
    end
  end
  return groups
end

---@param line string
---@param syntax table<integer, string>
---@param changed table<integer, true>
---@return table[] chunks as `virt_lines` takes them
local function chunks_of(line, syntax, changed)
  local chunks, from = {}, 1
  for byte = 1, #line do
    if byte == #line or syntax[byte + 1] ~= syntax[byte] or changed[byte + 1] ~= changed[byte] then
      local groups = { "McpServerDeleteLine", "McpServerDelete", syntax[byte] }
      groups[#groups + 1] = changed[byte] and "McpServerDeleteText" or nil
      chunks[#chunks + 1], from = { line:sub(from, byte), groups }, byte + 1
    end
  end
  chunks[#chunks + 1] = { (" "):rep(vim.o.columns), { "McpServerDeleteLine", "McpServerDelete" } }
  return chunks
end

---@param buf integer
---@param old string[]
---@param removed mcp.Span[] the words to mark
---@return table[][] lines as `virt_lines` takes them
function M.virtual(buf, old, removed)
  local lines, changed = {}, {}
  for index = 1, math.min(#old, MAX_LINES) do
    lines[index], changed[index] = text.truncate(old[index], MAX_LINE_BYTES):gsub("%z", " "), {}
  end
  for _, span in ipairs(removed) do
    for byte = span.from + 1, changed[span.row + 1] and span.to or 0 do
      changed[span.row + 1][byte] = true
    end
  end
  local syntax, virtual = syntax_of(buf, lines), {}
  for index, line in ipairs(lines) do
    virtual[index] = chunks_of(line, syntax[index], changed[index])
  end
  if #old > #lines then
    table.insert(virtual, chunks_of(("… and %d more lines"):format(#old - #lines), {}, {}))
  end
  return virtual
end

return M
