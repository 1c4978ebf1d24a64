-- Everything that differs between Neovim 0.10, 0.11 and 0.12.
local M = {}

local has_0_12 = vim.fn.has("nvim-0.12") == 1

---Whether nvim_buf_set_text() takes a line at the edge of a manual fold out of that fold.
M.set_text_shrinks_folds = not has_0_12

---@diagnostic disable-next-line: deprecated, undefined-field
M.diff = vim.text and vim.text.diff or vim.diff

return M
