-- pyright and basedpyright. They answer textDocument/diagnostic, whether or not they say so.
local async = require("mcp_server.call.async")
local pull = require("mcp_server.lsp.servers.pull")

---@class mcp.PyrightRecord: mcp.ServerRecord
local M = {
  names = { "pyright" },
  on_demand = true,
  follows_files = true,
  extensions = { "py", "pyi" },
  edit_only = { "pyright.organizeimports", "basedpyright.organizeimports" },
}

local SCAN_MS = 60000
local LATE_SCAN_MS = 3000
-- Pyright searches a new file only after a scan, which it puts off until it has been left alone for 250 ms.
local RESCAN_MS = 500

---Until pyright has scanned the workspace, its answers are falsely empty.
---@async
---@param requester mcp.Requester
local function await_first_scan(requester)
  local state = requester.state
  requester:wait_until(function()
    return state.analysed or async.now() - state.since > (state.late and LATE_SCAN_MS or SCAN_MS)
  end)
end

---@async
function M.ready(requester)
  local state = requester.state
  await_first_scan(requester)
  local appeared_at = state.appeared_at
  if appeared_at then
    -- Any answer shows that it has read the notification about the file, and so has planned its next scan.
    requester:ask("$/ping", vim.empty_dict())
    async.sleep(RESCAN_MS)
    state.appeared_at = state.appeared_at ~= appeared_at and state.appeared_at or nil
  end
  return true
end

---@async
function M.diagnostics(requester, buf)
  await_first_scan(requester)
  return pull.ask(requester, buf, function()
    return true
  end)
end

-- If it has found a file missing by itself, it ignores the event and goes on resolving imports to that file.
-- An event for the root makes it look again.
function M.add_file_events(client, changes)
  if client.root_dir then
    changes[#changes + 1] =
      { uri = vim.uri_from_fname(client.root_dir), type = vim.lsp.protocol.FileChangeType.Created }
  end
end

return M
