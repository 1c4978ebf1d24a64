-- Runs an agent's command or a registered tool, so that it cannot replace the agent's terminal or leave a prompt.
local silence = require("mcp_server.user.silence")
local typing = require("mcp_server.user.typing")
local windows = require("mcp_server.user.windows")

local api = vim.api
local M = {}

---Runs `work` in a new split. The split is closed again unless `work` opened something in it.
---@param work function
local function in_spare_window(work)
  local spare = api.nvim_create_buf(false, false)
  local win = windows.staying(function()
    return api.nvim_open_win(spare, false, { win = -1, split = "above", noautocmd = true })
  end)
  api.nvim_win_call(win, work)
  if api.nvim_buf_is_valid(spare) and api.nvim_buf_get_name(spare) == "" then
    if vim.bo[spare].modified then
      vim.bo[spare].buflisted = true
    else
      pcall(api.nvim_buf_delete, spare, {})
    end
  end
end

---From a terminal or a picker, runs `work` in a file window: `:edit` there would hide the agent, or end the picker.
---@param work function
local function in_file_window(work)
  if vim.bo.buftype ~= "terminal" and not windows.is_picker(api.nvim_get_current_win()) then
    return work()
  end
  local win = windows.find_file_window()
  if win then
    api.nvim_win_call(win, work)
  else
    in_spare_window(work)
  end
end

---Takes the user back to the place where they were inserting. What the code opened stays in view beside it.
---@param win integer
---@param buf integer
---@param view vim.fn.winsaveview.ret
---@param selecting boolean whether they were in Select mode, as on a snippet's placeholder
local function return_to(win, buf, view, selecting)
  api.nvim_set_current_win(win)
  local opened = api.nvim_win_get_buf(win)
  if opened ~= buf then
    local opened_at = api.nvim_win_get_cursor(win)
    api.nvim_win_set_buf(win, buf)
    if api.nvim_buf_is_loaded(opened) then
      api.nvim_win_set_cursor(windows.show(opened, "none", false), opened_at)
    end
  end
  vim.fn.winrestview(view)
  if selecting then
    vim.cmd("normal! gv\7")
  end
end

---@param call mcp.Call
---@param work fun(): any
---@return boolean ok
---@return any result what `work` returned or raised
---@return string printed its messages, which the user does not see
function M.run(call, work)
  local win, buf = api.nvim_get_current_win(), api.nvim_get_current_buf()
  local view, held = vim.fn.winsaveview(), typing.holds_focus()
  local selecting = api.nvim_get_mode().mode:find("^[sS\19]") ~= nil
  local ok, result, printed = false, nil, ""
  in_file_window(function()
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
  local function has_moved()
    return api.nvim_get_current_win() ~= win or api.nvim_get_current_buf() ~= buf
  end
  if held and has_moved() and api.nvim_win_is_valid(win) and api.nvim_buf_is_loaded(buf) then
    pcall(silence.rearrange, function()
      return_to(win, buf, view, selecting)
      typing.note_kept_focus(call, held)
    end)
  end
  if has_moved() and api.nvim_get_mode().mode:find("^[iR]") then
    -- The user would go on typing into another buffer without noticing.
    api.nvim_feedkeys(vim.keycode("<C-\\><C-n>"), "n", false)
  end
  return ok, result, printed
end

return M
