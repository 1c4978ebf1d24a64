-- Neovim loads a hidden buffer in a temporary window, so the window options and cursor that ftplugins, modelines and
-- autocommands set are lost. They are saved here, and applied to the first window that shows the buffer.
-- Running those autocommands again instead would overwrite later work, such as a language server's mappings.
local api = vim.api
local M = {}

-- These belong to a window's place on the screen, not to the file in it.
local NOT_KEPT =
  { "cursorbind", "diff", "previewwindow", "scroll", "scrollbind", "winfixbuf", "winfixheight", "winfixwidth" }

---@type vim.api.keyset.get_option_info[]?
local window_options

---@return table<string, any> options that a file starts with in the current window
local function defaults()
  window_options = window_options
    or vim.tbl_filter(function(info)
      return info.scope == "win" and not vim.list_contains(NOT_KEPT, info.name)
    end, vim.tbl_values(api.nvim_get_all_options_info()))
  local values = {}
  for _, info in ipairs(window_options) do
    if info.global_local then
      values[info.name] = info.type == "number" and -1 or ""
    else
      values[info.name] = api.nvim_get_option_value(info.name, { scope = "global" })
    end
  end
  return values
end

---@param options table<string, any>
---@return table<string, any> the current window's local values, where they differ from `options`
local function differing(options)
  local found = {}
  for name, value in pairs(options) do
    local own = api.nvim_get_option_value(name, { scope = "local" })
    if own ~= value then
      found[name] = own
    end
  end
  return found
end

---Sets the options and the cursor in the first window that shows the buffer.
---@param buf integer
---@param options table<string, any>
---@param cursor integer[]
local function apply_when_shown(buf, options, cursor)
  local id
  id = api.nvim_create_autocmd({ "BufWinEnter", "BufUnload" }, {
    group = api.nvim_create_augroup("mcp_server.window_options", { clear = false }),
    buffer = buf,
    callback = function(event)
      if event.event == "BufWinEnter" then
        if vim.fn.win_gettype() == "autocmd" or api.nvim_get_current_buf() ~= buf then
          return
        end
        for name, value in pairs(options) do
          pcall(api.nvim_set_option_value, name, value, { scope = "local" })
        end
        if cursor[1] > 1 and vim.fn.line(".") == 1 then
          vim.fn.cursor(cursor[1], cursor[2] + 1)
        end
      end
      api.nvim_del_autocmd(id)
    end,
  })
end

---@param buf integer that is not loaded
function M.load_unseen(buf)
  local clean = defaults()
  api.nvim_buf_call(buf, function()
    -- Neovim reuses the temporary window, so it still has the last file's options.
    for name in pairs(differing(clean)) do
      pcall(api.nvim_set_option_value, name, clean[name], { scope = "local" })
    end
    vim.fn.bufload(buf)
    local options, cursor = differing(clean), api.nvim_win_get_cursor(0)
    if api.nvim_get_current_buf() == buf and (next(options) or cursor[1] > 1) then
      apply_when_shown(buf, options, cursor)
    end
  end)
end

return M
