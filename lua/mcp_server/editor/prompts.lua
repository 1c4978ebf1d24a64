-- Cancels a question that an op provokes, through a command or one of the user's autocommands.
-- Left up, it would hang the call and take the user's next key as its answer.
local M = {}

local CHECK_MS = 50

local timer = assert(vim.uv.new_timer())
local dismissed = false
local was_in_cmdline = false

-- Timers run even while a prompt holds the main loop, and these two API calls are allowed in them.
local function check()
  local state = vim.api.nvim_get_mode()
  local kind = state.mode:sub(1, 1)
  if state.blocking or kind == "r" or (kind == "c" and not was_in_cmdline) then
    dismissed = true
    vim.api.nvim_input("<C-c>")
  end
end

function M.watch()
  dismissed = false
  was_in_cmdline = vim.api.nvim_get_mode().mode:sub(1, 1) == "c"
  timer:start(CHECK_MS, CHECK_MS, check)
end

---@return boolean dismissed whether a question was cancelled since `watch`
function M.unwatch()
  timer:stop()
  return dismissed
end

return M
