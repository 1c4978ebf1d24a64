-- Cancels a question that an op provokes, through a command or one of the user's autocommands.
-- Left up, it would hang the call and take the user's next key as its answer.
local M = {}

local CHECK_MS = 50
local CHECKS_BEFORE_PROBE = 10
local PROBE = vim.keycode("<Ignore>")

local timer = assert(vim.uv.new_timer())
local listener = vim.api.nvim_create_namespace("mcp_server.prompts")
local dismissed = false
local was_in_cmdline = false
local checks = 0

local function dismiss()
  dismissed = true
  vim.api.nvim_input("<C-c>")
end

---getchar() shows in no mode, but it gives itself away by taking a key that does nothing.
local function probe()
  vim.on_key(function(key)
    if key == PROBE then
      checks = 0
      dismiss()
    end
  end, listener)
  vim.api.nvim_input("<Ignore>")
end

-- Timers run even while a prompt holds the main loop, and these API calls are allowed in them.
local function check()
  local state = vim.api.nvim_get_mode()
  local kind = state.mode:sub(1, 1)
  checks = checks + 1
  if state.blocking or kind == "r" or (kind == "c" and not was_in_cmdline) then
    dismiss()
  elseif checks == CHECKS_BEFORE_PROBE then
    probe()
  end
end

function M.watch()
  dismissed, checks = false, 0
  was_in_cmdline = vim.api.nvim_get_mode().mode:sub(1, 1) == "c"
  timer:start(CHECK_MS, CHECK_MS, check)
end

---@return boolean dismissed whether a question was cancelled since `watch`
function M.unwatch()
  timer:stop()
  if dismissed or checks >= CHECKS_BEFORE_PROBE then
    vim.on_key(nil, listener)
  end
  if dismissed then
    -- The question's text would end in a hit-enter prompt.
    pcall(vim.api.nvim_command, "redraw")
  end
  return dismissed
end

---Runs a command that always ends in a hit-enter prompt. That prompt is closed, and does not count as a question.
---@param command string
function M.run_past_prompt(command)
  local was_watching, was_dismissed = timer:is_active(), dismissed
  M.watch()
  pcall(vim.api.nvim_command, command)
  M.unwatch()
  if was_watching then
    M.watch()
    dismissed = was_dismissed
  end
end

return M
