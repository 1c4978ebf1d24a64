-- Keeps a typed reason for :McpServerReject whole. The command has -bar, without which `if x | McpServerReject | endif`
-- fails, and so Neovim would end the reason at its first bar or double quote.
local M = {}

---Puts a backslash before each bar and double quote of the reason, as the user leaves the command line.
function M.escape()
  local command, reason = vim.fn.getcmdline():match("^(.-McpServerRej%a*!?%s*)(.*)$")
  local ok, parsed = pcall(vim.api.nvim_parse_cmd, command, {})
  local is_first_command = ok and parsed.cmd == "McpServerReject"
  -- A bar in place of the reason starts another command.
  if is_first_command and not vim.startswith(reason, "|") then
    -- A line from the history has its backslashes already.
    vim.fn.setcmdline(command .. reason:gsub('\\?(["|])', "\\%1"))
  end
end

return M
