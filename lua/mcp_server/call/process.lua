-- A program that a call waits for, and that does not outlast the wait.
local M = {}

---@param command string[]
---@param options vim.SystemOpts
---@param on_exit fun(completed: vim.SystemCompleted)
---@return function stop for `call:await` to run when the wait is over
function M.start(command, options, on_exit)
  local exited = false
  local process = vim.system(command, options, function(completed)
    exited = true
    on_exit(completed)
  end)
  return function()
    if not exited then
      process:kill("sigkill")
    end
  end
end

return M
