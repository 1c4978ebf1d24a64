-- Runs an agent's command or a registered tool, so that it cannot replace the agent's terminal or leave a prompt.
local silence = require("mcp_server.user.silence")
local windows = require("mcp_server.user.windows")

local api = vim.api
local M = {}

---Runs `work` in a new split. The split is closed again unless `work` opened something in it.
---@param work function
local function in_spare_window(work)
  local spare = api.nvim_create_buf(false, false)
  local win = api.nvim_open_win(spare, false, { win = -1, split = "above", noautocmd = true })
  api.nvim_win_call(win, work)
  if api.nvim_buf_is_valid(spare) and api.nvim_buf_get_name(spare) == "" then
    if vim.bo[spare].modified then
      vim.bo[spare].buflisted = true
    else
      pcall(api.nvim_buf_delete, spare, {})
    end
  end
end

---If the current window is a terminal, runs `work` in a file window: `:edit` there would hide the agent itself.
---@param work function
local function away_from_terminal(work)
  if vim.bo.buftype ~= "terminal" then
    return work()
  end
  local win = windows.find_user_window()
  if win then
    api.nvim_win_call(win, work)
  else
    in_spare_window(work)
  end
end

---@param work fun(): any
---@return boolean ok
---@return any result what `work` returned or raised
---@return string printed its messages, which the user does not see
function M.run(work)
  local win, buf = api.nvim_get_current_win(), api.nvim_get_current_buf()
  local ok, result, printed = false, nil, ""
  away_from_terminal(function()
    local command = silence.as_command(function()
      ok, result = pcall(work)
    end)
    local clean, output = pcall(vim.fn.execute, command)
    if clean then
      printed = output
    elseif ok or result == nil then
      ok, result = false, output
    end
  end)
  if vim.fn.state("s") ~= "" then
    -- Messages that got past the capture would end in a hit-enter prompt.
    vim.cmd.redraw()
  end
  -- If the code changed the window or buffer, leave insert mode, or the user would go on typing into that one.
  local moved = api.nvim_get_current_win() ~= win or api.nvim_get_current_buf() ~= buf
  if moved and api.nvim_get_mode().mode:find("^[iR]") then
    api.nvim_feedkeys(vim.keycode("<C-\\><C-n>"), "n", false)
  end
  return ok, result, printed
end

return M
