-- Places in a buffer, as a server counts them.
local compat = require("mcp_server.compat")

local api = vim.api
local M = {}

---@class mcp.Position
---@field buf integer
---@field line integer 1-based
---@field column integer 1-based, in bytes
---@field tick integer of the text that it was found in

---@param buf integer
---@param line integer 1-based
---@return string
function M.line_text(buf, line)
  return api.nvim_buf_get_lines(buf, line - 1, line, false)[1] or ""
end

---@param client vim.lsp.Client
---@param buf integer
---@param line integer 1-based
---@param column? integer 1-based; the end of the line if absent
---@return lsp.Position
function M.for_server(client, buf, line, column)
  local content = M.line_text(buf, line)
  return { line = line - 1, character = compat.to_units(content, client.offset_encoding, (column or #content + 1) - 1) }
end

---@param client vim.lsp.Client
---@param position mcp.Position
---@param more? table
---@return table params of a request about a position
function M.params(client, position, more)
  return vim.tbl_extend("error", {
    textDocument = { uri = vim.uri_from_bufnr(position.buf) },
    position = M.for_server(client, position.buf, position.line, position.column),
  }, more or {})
end

return M
