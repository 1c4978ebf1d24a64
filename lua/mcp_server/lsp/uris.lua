-- The files that servers name by URI, and which of them the agent may see.
local permissions = require("mcp_server.permissions")

local M = {}

---@param uri string
---@return string? path nil for a document that is not a file, such as a class in an archive
function M.path_of(uri)
  return uri:find("^file:") and vim.fs.normalize(vim.uri_to_fname(uri), { expand_env = false }) or nil
end

---Makes a function that gives a URI's path if the agent may read that file. If not, the call gets a notice.
---@param call mcp.Call
---@return fun(uri: string): string?
function M.readable_paths(call)
  local refusal, known = permissions.path_filter(), {}
  return function(uri)
    if known[uri] == nil then
      local path = M.path_of(uri)
      known[uri] = path and not refusal(path) and path or false
      if not known[uri] then
        call:notice("Some results are left out: they are not in files, or in files that you may not read.")
      end
    end
    return known[uri] or nil
  end
end

return M
