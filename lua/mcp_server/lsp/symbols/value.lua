-- Where a variable's value ends, for servers that give a variable only the range of its name.
local process = require("mcp_server.call.process")
local treesitter = require("mcp_server.lsp.symbols.treesitter")

local M = {}

-- Parses its input without running it, and prints the last line and byte of the assignment that starts on a line.
local PYTHON = [[
import ast, sys
for node in ast.walk(ast.parse(sys.stdin.buffer.read())):
    if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.lineno == int(sys.argv[1]):
        print(node.end_lineno, node.end_col_offset)
]]

---@async
---@param buf integer
---@param line integer
---@return integer? line
---@return integer? bytes
local function by_python(buf, line)
  if vim.bo[buf].filetype ~= "python" or vim.fn.executable("python3") == 0 then
    return nil
  end
  local source = vim.api.nvim_buf_get_lines(buf, 0, -1, true)
  local run = process.run({ "python3", "-I", "-S", "-c", PYTHON, tostring(line) }, { cwd = "/", stdin = source })
  -- Two assignments on the line print two numbers.
  local last, bytes = run.stdout:match("^(%d+) (%d+)%s*$")
  return tonumber(last or ""), tonumber(bytes or "")
end

---@async
---@param buf integer
---@param symbol mcp.Symbol
---@return integer? line nil if no syntax tree tells
---@return integer? bytes of that line up to the value's end
function M.end_of(buf, symbol)
  local line, bytes = treesitter.end_of_assignment(buf, symbol.name_line, symbol.name_column)
  if line then
    return line, bytes
  end
  return by_python(buf, symbol.line)
end

return M
