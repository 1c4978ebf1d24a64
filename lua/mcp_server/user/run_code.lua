-- Runs code that an agent or the user supplied, where it cannot replace the agent's terminal or leave a prompt.
local windows = require("mcp_server.user.windows")

local api = vim.api
local M = {}

---@type function?
local pending

---@private
function M._run_pending()
  assert(pending)()
end

---With a terminal as the only window, `work` gets a split, which stays if it opens something there.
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

---The agent may run in the current terminal, so `work` then runs in the user's window.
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
  pending = function()
    ok, result = pcall(work)
  end
  away_from_terminal(function()
    local clean, output = pcall(vim.fn.execute, "lua require('mcp_server.user.run_code')._run_pending()")
    if clean then
      printed = output
    elseif ok or result == nil then
      ok, result = false, output
    end
  end)
  pending = nil
  if vim.fn.state("s") ~= "" then
    -- Messages that got past the capture would end in a hit-enter prompt.
    vim.cmd.redraw()
  end
  -- The rest of the user's sentence must not be typed into another buffer.
  local moved = api.nvim_get_current_win() ~= win or api.nvim_get_current_buf() ~= buf
  if moved and api.nvim_get_mode().mode:find("^[iR]") then
    api.nvim_feedkeys(vim.keycode("<C-\\><C-n>"), "n", false)
  end
  return ok, result, printed
end

return M
