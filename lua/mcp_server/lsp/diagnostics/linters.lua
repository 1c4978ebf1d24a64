-- Diagnostics from linters that are not language servers, such as those of nvim-lint.
local compat = require("mcp_server.compat")
local severities = require("mcp_server.lsp.diagnostics.severities")

local api = vim.api
local M = {}

---The changedtick at which each buffer last got diagnostics, by namespace.
---@type table<integer, table<integer, integer>>
local linted_at = {}

---@param on fun(events: string|string[], callback: fun(event: table))
function M.watch(on)
  on("BufWipeout", function(event)
    linted_at[event.buf] = nil
  end)
  on("DiagnosticChanged", function(event)
    local first = vim.tbl_get(event, "data", "diagnostics", 1)
    if first and first.namespace and api.nvim_buf_is_loaded(event.buf) then
      linted_at[event.buf] = linted_at[event.buf] or {}
      linted_at[event.buf][first.namespace] = api.nvim_buf_get_changedtick(event.buf)
    end
  end)
end

---What they last reported. They cannot be asked, so a notice marks what is old.
---@param call mcp.Call
---@param buf integer
---@return mcp.Diagnostic[]
function M.of(call, buf)
  local found = {}
  for _, one in ipairs(package.loaded["vim.diagnostic"] and vim.diagnostic.get(buf) or {}) do
    if not compat.is_lsp_namespace(one.namespace) then
      local tick = vim.tbl_get(linted_at, buf, one.namespace)
      if tick and tick ~= api.nvim_buf_get_changedtick(buf) then
        call:notice(
          ("The findings of %s are for an earlier text. Saving may run it again."):format(one.source or "a linter")
        )
      end
      found[#found + 1] = {
        path = api.nvim_buf_get_name(buf),
        line = one.lnum + 1,
        column = one.col + 1,
        severity = severities[one.severity] or "error",
        message = one.message,
        source = one.source,
        code = one.code,
      }
    end
  end
  return found
end

return M
