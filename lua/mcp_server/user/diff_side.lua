-- The sides of our git diffs are scratch buffers. To the user, each is the file that it shows a version of.
local paths = require("mcp_server.files.paths")

local M = {}

---The name under which to report the user's place in `buf`. For a side, the agent is also told which version it is.
---@param call mcp.Call
---@param buf integer
---@return string
function M.file_name(call, buf)
  local source = vim.b[buf].mcp_server_source
  if not source then
    return paths.display_name(buf)
  end
  local notice = "The user is in a git diff. The lines are those of buffer %d (%s), which is read-only. "
    .. "To change the file, read it by its path first."
  call:notice(notice:format(buf, vim.api.nvim_buf_get_name(buf)))
  return source
end

return M
