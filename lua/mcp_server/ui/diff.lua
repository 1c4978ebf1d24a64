-- A side-by-side diff in a tab of its own, which leaves nothing behind when it is closed.
local silence = require("mcp_server.user.silence")
local windows = require("mcp_server.user.windows")

local api = vim.api
local M = {}

---@class mcp.DiffSide
---@field buf? integer a file's buffer; else the side is scratch text
---@field label? string
---@field lines? string[]
---@field filetype? string
---@field source? string the file that the text comes from, so that `deny` and `roots` cover the scratch buffer too

---@type string?
local user_scrollopt

local function close_tab()
  local back = vim.t.mcp_server_came_from
  if #api.nvim_list_tabpages() == 1 then
    vim.cmd.tabnew()
    return vim.cmd.tabclose("#")
  end
  vim.cmd.tabclose()
  if back and api.nvim_tabpage_is_valid(back) then
    api.nvim_set_current_tabpage(back)
  end
end

---A restored session brings back buffers with the names of earlier diffs.
---@param label string
---@return string
local function free_name(label)
  local number, name = 0, nil
  repeat
    number = number + 1
    name = ("mcp-diff://%d/%s"):format(number, label:sub(1, 500):gsub("%c", " "))
  until vim.fn.bufexists(name) == 0
  return name
end

---@param side mcp.DiffSide
---@return integer buf
local function scratch(side)
  local buf = api.nvim_create_buf(false, true)
  api.nvim_buf_set_name(buf, free_name(side.label))
  api.nvim_buf_set_lines(buf, 0, -1, true, side.lines)
  vim.b[buf].mcp_server_source = side.source
  vim.bo[buf].bufhidden = "wipe"
  vim.bo[buf].modifiable = false
  -- A failing ftplugin should not cost the user the diff.
  pcall(api.nvim_set_option_value, "filetype", side.filetype or "", { buf = buf })
  vim.keymap.set("n", "q", close_tab, { buffer = buf, nowait = true, desc = "Close this diff" })
  return buf
end

---:diffthis adds to 'scrollopt', and closing a window does not take that back.
local function restore_scrollopt()
  local any_diff = vim.iter(api.nvim_list_wins()):any(function(win)
    return vim.wo[win].diff
  end)
  if user_scrollopt and not any_diff then
    vim.o.scrollopt, user_scrollopt = user_scrollopt, nil
  end
end

---@param win integer
---@param unlisted? integer a file's buffer that showing it has added to the buffer list
local function start_diff(win, unlisted)
  local foldenable = vim.wo[win].foldenable
  api.nvim_win_call(win, vim.cmd.diffthis)
  api.nvim_create_autocmd("WinClosed", {
    pattern = tostring(win),
    once = true,
    callback = function()
      -- Without :diffoff, the buffer would bring the diff's options to the next window that shows it.
      pcall(api.nvim_win_call, win, function()
        vim.cmd.diffoff()
        -- :diffoff keeps the diff's folds as manual ones, and hides them by turning folding off.
        if vim.wo.foldmethod == "manual" and foldenable and not vim.wo.foldenable then
          vim.cmd("execute 'normal! zE' | setlocal foldenable")
        end
      end)
      vim.schedule(function()
        restore_scrollopt()
        local unused = unlisted and api.nvim_buf_is_valid(unlisted) and #vim.fn.win_findbuf(unlisted) == 0
        if unused and not vim.bo[unlisted].modified then
          vim.bo[unlisted].buflisted = false
        end
      end)
    end,
  })
end

---@param a mcp.DiffSide on the left
---@param b mcp.DiffSide
---@param focus boolean
function M.show(a, b, focus)
  local unlisted = vim.tbl_map(function(side)
    return side.buf and not vim.bo[side.buf].buflisted and side.buf or nil
  end, { a, b })
  local function open()
    local came_from = api.nvim_get_current_tabpage()
    user_scrollopt = user_scrollopt or vim.o.scrollopt
    local left = windows.new_tab(a.buf or scratch(a))
    vim.t.mcp_server_came_from = came_from
    local right = api.nvim_open_win(b.buf or scratch(b), true, { win = left, split = "right" })
    start_diff(left, unlisted[1])
    start_diff(right, unlisted[2])
  end
  silence.rearrange(focus and open or function()
    windows.staying(open)
  end)
end

return M
