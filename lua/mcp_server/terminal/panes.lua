-- The windows at the bottom of a tab in which agents' terminals are shown. None is ever entered.
local silence = require("mcp_server.user.silence")
local windows = require("mcp_server.user.windows")

local api = vim.api
local M = {}

local MAX_SIDE_BY_SIDE = 2
local LOOK = {
  number = false,
  relativenumber = false,
  signcolumn = "no",
  foldcolumn = "0",
  statuscolumn = "",
  list = false,
  spell = false,
  wrap = false,
  diff = false,
  scrollbind = false,
  cursorbind = false,
  winfixheight = true,
}

---@param win integer
---@return boolean
local function is_pane(win)
  -- A window in which the user has opened something else is theirs.
  return vim.w[win].mcp_server_terminal == api.nvim_win_get_buf(win)
end

---@param buf integer
---@param is_finished fun(buf: integer): boolean
---@return integer win
local function place(buf, is_finished)
  local current, tab = api.nvim_get_current_win(), api.nvim_get_current_tabpage()
  local free, busy = nil, {}
  for _, win in ipairs(vim.tbl_filter(is_pane, api.nvim_list_wins())) do
    local here = api.nvim_win_get_tabpage(win) == tab
    if win == current or not is_finished(api.nvim_win_get_buf(win)) then
      busy[#busy + 1] = here and win or nil
    elseif here and not free then
      free = win
    elseif #api.nvim_tabpage_list_wins(api.nvim_win_get_tabpage(win)) > 1 then
      pcall(api.nvim_win_close, win, false)
    end
  end
  if not free and #busy >= MAX_SIDE_BY_SIDE then
    free = busy[#busy] ~= current and busy[#busy] or busy[#busy - 1]
  end
  if free then
    api.nvim_win_set_buf(free, buf)
    return free
  elseif busy[1] then
    return api.nvim_open_win(buf, false, { win = busy[1], split = "right" })
  end
  local height = math.max(3, math.min(15, math.floor(vim.o.lines / 3)))
  return windows.staying(function()
    return api.nvim_open_win(buf, false, { win = -1, split = "below", height = height })
  end)
end

---Shows a buffer in place of a finished terminal, or else in a new split. Raises if there is no room.
---@param buf integer
---@param is_finished fun(buf: integer): boolean
function M.show(buf, is_finished)
  -- The user's autocommands for entering a terminal would take the user for being there.
  silence.with_options({ eventignore = "all" }, {}, function()
    local win = place(buf, is_finished)
    vim.w[win].mcp_server_terminal = buf
    for name, value in pairs(LOOK) do
      api.nvim_set_option_value(name, value, { win = win, scope = "local" })
    end
  end)
end

return M
