-- A file loaded unseen gets its window options, from ftplugins and modelines, in a window that is thrown away.
-- They are set again when it is first shown.
local quiet = require("mcp_server.editor.quiet")

local api = vim.api
local M = {}

local group = api.nvim_create_augroup("mcp_server.showing", {})
---@type table<integer, true>
local unshown = {}
---@type string[]?
local buffer_options

---@param buf integer
---@return table<string, any>
local function options_of(buf)
  if not buffer_options then
    buffer_options = {}
    for name, info in pairs(api.nvim_get_all_options_info()) do
      buffer_options[#buffer_options + 1] = info.scope == "buf" and name or nil
    end
  end
  local values = {}
  for _, name in ipairs(buffer_options) do
    local ok, value = pcall(api.nvim_get_option_value, name, { buf = buf })
    if ok then
      values[name] = value
    end
  end
  return values
end

---@param buf integer in the current window
local function set_window_options(buf)
  local before = options_of(buf)
  if before.filetype ~= "" then
    api.nvim_exec_autocmds("FileType", { pattern = before.filetype, modeline = false })
  end
  -- Neovim reads modelines only after some autocommand has run, and ours does nothing the second time.
  api.nvim_exec_autocmds("BufWinEnter", { group = group, buffer = buf, modeline = true })
  -- The buffer's own options were right already: .editorconfig or a plugin may have overruled the ftplugin.
  for name, value in pairs(options_of(buf)) do
    if before[name] ~= nil and value ~= before[name] then
      api.nvim_set_option_value(name, before[name], { buf = buf })
    end
  end
end

api.nvim_create_autocmd("BufWinEnter", {
  group = group,
  nested = true,
  callback = function(event)
    if unshown[event.buf] and vim.fn.win_gettype() ~= "autocmd" and api.nvim_get_current_buf() == event.buf then
      unshown[event.buf] = nil
      local errmsg = vim.v.errmsg
      pcall(quiet.with_modifiers, "silent!", function()
        set_window_options(event.buf)
      end)
      vim.v.errmsg = errmsg
    end
  end,
})
api.nvim_create_autocmd("BufUnload", {
  group = group,
  callback = function(event)
    unshown[event.buf] = nil
  end,
})

---@param buf integer that was just loaded without a window
function M.expect(buf)
  unshown[buf] = true
end

return M
