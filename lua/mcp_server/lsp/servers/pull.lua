-- Servers that answer textDocument/diagnostic. Pyright does, whether or not it says so.
local notifications = require("mcp_server.lsp.notifications")
local pushed = require("mcp_server.lsp.servers.push")
local servers = require("mcp_server.lsp.servers")

---@class mcp.PulledStrategy: mcp.Strategy
local M = { on_demand = true }

local METHOD_NOT_FOUND = -32601
local SCAN_MS = 60000
local LATE_SCAN_MS = 3000
-- Pyright searches a new file only after a scan, which it puts off until it has been left alone for 250 ms.
local RESCAN_MS = 500

---Until pyright has scanned the workspace, its answers are falsely empty.
---@param inquiry mcp.Inquiry
local function await_first_scan(inquiry)
  local heard = inquiry.heard
  inquiry:wait_for(function()
    return heard.analysed or notifications.now() - heard.since > (heard.late and LATE_SCAN_MS or SCAN_MS)
  end)
end

function M.ready(inquiry)
  local heard = inquiry.heard
  if not servers.is(inquiry.client, "pyright") then
    return false
  end
  await_first_scan(inquiry)
  local appeared_at = heard.appeared_at
  if appeared_at then
    -- Any answer shows that it has read the news of the file, and so planned its next scan.
    inquiry:ask("$/ping", vim.empty_dict())
    inquiry:pause(RESCAN_MS)
    heard.appeared_at = heard.appeared_at ~= appeared_at and heard.appeared_at or nil
  end
  return true
end

function M.diagnostics(inquiry, buf)
  local client, heard = inquiry.client, inquiry.heard
  local is_pyright = servers.is(client, "pyright")
  local params = {
    textDocument = { uri = vim.uri_from_bufnr(buf) },
    identifier = vim.tbl_get(client.server_capabilities, "diagnosticProvider", "identifier"),
  }
  local report, problem
  if is_pyright then
    await_first_scan(inquiry)
  end
  repeat
    inquiry:wait_for(function()
      return is_pyright or next(heard.work) == nil
    end)
    local refreshes = heard.refreshes
    report, problem = inquiry:ask("textDocument/diagnostic", params)
  until refreshes == heard.refreshes and (is_pyright or next(heard.work) == nil)
  if problem and problem.code == METHOD_NOT_FOUND then
    return pushed.diagnostics(inquiry, buf)
  elseif not (report and report.items) then
    return nil
  end
  -- Some servers push what a slower checker finds, beside what they answer.
  local push = not is_pyright and pushed.for_present_text(heard, buf)
  for _, extra in ipairs(push and push.items or {}) do
    local repeated = vim.iter(report.items):any(function(item)
      return item.message == extra.message and item.range.start.line == extra.range.start.line
    end)
    report.items[#report.items + 1] = not repeated and extra or nil
  end
  return report.items
end

return M
