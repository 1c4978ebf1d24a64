-- The files that servers name by URI, and which of them the agent may see.
local paths = require("mcp_server.files.paths")
local permissions = require("mcp_server.permissions")

local M = {}

---Makes a function that gives a URI's path if the agent may read that file. If not, the call gets a notice.
---@param call mcp.Call
---@return fun(uri: string): string?
function M.readable_paths(call)
  local refusal, known = permissions.path_filter(), {}
  return function(uri)
    if known[uri] == nil then
      local path = paths.from_uri(uri)
      known[uri] = path and not refusal(path) and path or false
      if not known[uri] then
        call:notice("Some results are left out: they are not in files, or in files that you may not read.")
      end
    end
    return known[uri] or nil
  end
end

return M
