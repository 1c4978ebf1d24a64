-- The part of a buffer that is worth drawing on.
local api = vim.api
local M = {}

---The lines that a window shows, with a screenful above and below. A closed fold can hide any number of lines, which
---are left out.
---@param win integer
---@return integer[][] ranges 0-based, the end exclusive
function M.of(win)
  local top, bottom, height = vim.fn.line("w0", win), vim.fn.line("w$", win), api.nvim_win_get_height(win)
  local ranges = { { top - 1 - height, bottom + height } }
  if bottom - top >= height then
    api.nvim_win_call(win, function()
      local line = top
      while line <= bottom do
        local fold_end = vim.fn.foldclosedend(line)
        if fold_end - line > height then
          ranges[#ranges][2] = line - 1
          ranges[#ranges + 1] = { fold_end, bottom + height }
        end
        line = math.max(line, fold_end) + 1
      end
    end)
  end
  return ranges
end

return M
