-- Where a variable's value ends, for servers that give a variable only the range of its name.
local process = require("mcp_server.call.process")
local treesitter = require("mcp_server.lsp.symbols.treesitter")

local M = {}

-- Parses its input without running it, and prints the last line of the assignment that starts on a line.
local PYTHON = [[
import ast, sys
for node in ast.walk(ast.parse(sys.stdin.buffer.read())):
    if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.lineno == int(sys.argv[1]):
        print(node.end_lineno)
]]

---@async
---@param buf integer
---@param line integer
---@return integer? line
local function by_python(buf, line)
  if vim.bo[buf].filetype ~= "python" or vim.fn.executable("python3") == 0 then
    return nil
  end
  local source = vim.api.nvim_buf_get_lines(buf, 0, -1, true)
  local run = process.run({ "python3", "-I", "-S", "-c", PYTHON, tostring(line) }, { cwd = "/", stdin = source })
  -- Two assignments on the line print two numbers.
  return tonumber(run.stdout:match("^(%d+)%s*$") or "")
end

---@async
---@param buf integer
---@param symbol mcp.Symbol
---@return integer? line nil if no syntax tree tells
function M.last_line(buf, symbol)
  return treesitter.end_of_assignment(buf, symbol.name_line, symbol.name_column) or by_python(buf, symbol.line)
end

return M
