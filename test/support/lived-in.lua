-- A configuration like the ones that people use: LazyVim's options and autocommands, and small stand-ins for plugins
-- that no registry has. test/support/neovim.ts adds a UI that draws the messages, and a project outside /tmp.
local api = vim.api

vim.cmd([[
  set autowrite confirm undofile undolevels=10000 updatetime=200 timeoutlen=300
  set splitkeep=screen splitbelow splitright winminwidth=5 laststatus=3
  set scrolloff=4 sidescrolloff=8 smoothscroll nowrap cursorline number relativenumber signcolumn=yes list
  set ignorecase smartcase jumpoptions=view virtualedit=block completeopt=menu,menuone,noselect
  set foldlevel=99 foldmethod=indent shortmess+=WIcC noshowmode
]])

local group = api.nvim_create_augroup("lived_in", {})

---@param events string|string[]
---@param callback fun(event: table)
---@param opts? vim.api.keyset.create_autocmd
local function on(events, callback, opts)
  api.nvim_create_autocmd(events, vim.tbl_extend("force", { group = group, callback = callback }, opts or {}))
end

on({ "FocusGained", "TermClose", "TermLeave" }, function()
  if vim.o.buftype ~= "nofile" then
    vim.cmd.checktime()
  end
end)

-- A file opens where it was left.
on("BufReadPost", function(event)
  local mark = api.nvim_buf_get_mark(event.buf, '"')
  if not vim.b[event.buf].placed and mark[1] > 0 then
    pcall(api.nvim_win_set_cursor, 0, mark)
  end
  vim.b[event.buf].placed = true
end)

on("FileType", function()
  vim.opt_local.wrap = true
end, { pattern = { "text", "markdown" } })

-- Format on save: white space at the end of a line goes.
on("BufWritePre", function(event)
  for row, line in ipairs(api.nvim_buf_get_lines(event.buf, 0, -1, true)) do
    local from = line:sub(-1) == " " and line:find(" +$")
    if from and vim.bo[event.buf].modifiable then
      api.nvim_buf_set_text(event.buf, row - 1, from - 1, row - 1, #line, {})
    end
  end
end)

-- <F2> opens a picker. Like snacks.nvim's and Telescope's, it is a prompt in a float, which closes when it is left.
vim.keymap.set("n", "<F2>", function()
  local buf = api.nvim_create_buf(false, true)
  vim.bo[buf].buftype, vim.bo[buf].bufhidden, vim.bo[buf].filetype = "prompt", "wipe", "picker"
  vim.fn.prompt_setprompt(buf, "")
  api.nvim_open_win(buf, true, { relative = "editor", row = 2, col = 10, width = 60, height = 1, style = "minimal" })
  on(
    { "WinLeave", "BufLeave" },
    vim.schedule_wrap(function()
      pcall(api.nvim_buf_delete, buf, { force = true })
    end),
    { buffer = buf }
  )
  vim.cmd.startinsert()
end)

-- <F3> opens a completion menu. Like blink.cmp's, it is a float that closes when the text changes or the cursor
-- moves. While it is open, <CR> takes its one item.
local menu

local function close_menu()
  if menu then
    api.nvim_buf_delete(menu, { force = true })
    menu = nil
  end
end

vim.keymap.set("i", "<F3>", function()
  close_menu()
  menu = api.nvim_create_buf(false, true)
  vim.bo[menu].filetype = "blink-cmp-menu"
  api.nvim_open_win(menu, false, { relative = "cursor", row = 1, col = 0, width = 12, height = 1, style = "minimal" })
  local tick, cursor = vim.b.changedtick, api.nvim_win_get_cursor(0)
  on({ "TextChangedI", "CursorMovedI" }, function()
    if vim.b.changedtick ~= tick or not vim.deep_equal(api.nvim_win_get_cursor(0), cursor) then
      close_menu()
    end
  end, { group = api.nvim_create_augroup("lived_in_menu", {}) })
end)
on("InsertLeave", close_menu)
vim.keymap.set("i", "<CR>", function()
  return menu and "completed" or "<CR>"
end, { expr = true })
