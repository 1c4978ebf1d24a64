-- Opens windows without disturbing the user: their window, mode, selection and cursors stay as they are.
local silence = require("mcp_server.user.silence")

local api = vim.api
local M = {}

local HIDDEN_FLOAT = { relative = "editor", row = 0, col = 0, width = 1, height = 1, hide = true, noautocmd = true }
local FOCUS_EVENTS = "WinEnter,WinLeave,BufEnter,BufLeave,TabEnter,TabLeave"

---With 'splitkeep', a window that shrinks moves its cursor to stay on screen. This scrolls the window instead.
---@return function restore
local function note_cursors()
  local noted = {}
  for _, win in ipairs(vim.o.splitkeep ~= "cursor" and api.nvim_tabpage_list_wins(0) or {}) do
    noted[win] = { buf = api.nvim_win_get_buf(win), position = vim.fn.getcurpos(win) }
  end
  return function()
    for win, was in pairs(noted) do
      if api.nvim_win_is_valid(win) and api.nvim_win_get_buf(win) == was.buf then
        api.nvim_win_call(win, function()
          vim.fn.setpos(".", was.position)
          -- Restoring nothing marks the view as out of date, and asking for it then scrolls the cursor into view.
          vim.fn.winrestview(vim.empty_dict())
          vim.fn.line("w0")
        end)
      end
    end
  end
end

---@param events string
---@param work function
---@return any
local function ignoring(events, work)
  local own = vim.o.eventignore
  return silence.with_options({ eventignore = own == "" and events or own .. "," .. events }, {}, work)
end

---Runs `work`, which may open and enter windows, and leaves the user where they were.
---Leaving a window ends its selection, its undo step and a prompt's Insert mode, and nvim_win_call() does none of
---that. So `work` starts from a hidden float, and Neovim never sees the user's window being left.
---@generic T
---@param work fun(): T?
---@return T
function M.run(work)
  local current, previous = api.nvim_get_current_win(), vim.fn.win_getid(vim.fn.winnr("#"))
  local restore_cursors = note_cursors()
  local start = ignoring("all", function()
    local buf = api.nvim_create_buf(false, true)
    vim.bo[buf].bufhidden = "wipe"
    return api.nvim_open_win(buf, false, HIDDEN_FLOAT)
  end)
  local ok, result
  api.nvim_win_call(start, function()
    ok, result = pcall(ignoring, FOCUS_EVENTS, work)
    ignoring("all", function()
      restore_cursors()
      if api.nvim_get_current_win() ~= start then
        -- This is the only way to set the window that CTRL-W p goes to.
        pcall(api.nvim_set_current_win, previous)
        api.nvim_set_current_win(current)
      end
    end)
  end)
  ignoring("all", function()
    api.nvim_win_close(start, true)
    restore_cursors()
  end)
  if not ok then
    error(result, 0)
  end
  return result
end

return M
