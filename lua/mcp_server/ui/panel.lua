-- A read-only split for text that the plugin shows. `q` closes it.
local text = require("mcp_server.text")

local api = vim.api
local M = {}

---Changes only the lines that differ, so that the cursor and the folds stay.
---@param buf integer
---@param lines string[]
function M.fill(buf, lines)
  vim.bo[buf].modifiable = true
  local edits = text.diff(api.nvim_buf_get_lines(buf, 0, -1, true), lines)
  for index = #edits, 1, -1 do
    api.nvim_buf_set_lines(buf, edits[index].first, edits[index].last, true, edits[index].lines)
  end
  vim.bo[buf].modifiable = false
end

---Opens the panel of this name, or enters it if it is open.
---@param name string
---@param lines? string[]
---@param height integer
---@return integer buf
---@return boolean is_new
function M.open(name, lines, height)
  local buffer_name = "mcp-server://" .. name
  local buf = require("mcp_server.files.paths").buffer_of(buffer_name)
  if buf and vim.bo[buf].buftype ~= "nofile" then
    -- A restored session has brought the panel back as an empty file.
    api.nvim_buf_delete(buf, { force = true })
    buf = nil
  end
  local is_new = not buf
  if not buf then
    buf = api.nvim_create_buf(false, true)
    vim.bo[buf].undolevels = -1
    api.nvim_buf_set_name(buf, buffer_name)
    vim.bo[buf].bufhidden = "wipe"
    vim.keymap.set("n", "q", "<Cmd>bwipeout<CR>", { buffer = buf, nowait = true, desc = "Close this panel" })
  end
  if lines then
    M.fill(buf, lines)
  end
  local win = vim.fn.win_findbuf(buf)[1]
  if win then
    api.nvim_set_current_win(win)
  else
    height = math.max(1, math.min(height, math.floor(vim.o.lines * 2 / 3)))
    api.nvim_open_win(buf, true, { win = -1, split = "below", height = height })
    vim.cmd("setlocal nonumber norelativenumber nowrap nospell")
  end
  return buf, is_new
end

return M
