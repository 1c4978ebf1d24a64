-- BufWriteCmd autocommands, which take the place of Neovim's own writing: those of plugins, and one of ours.
local silence = require("mcp_server.user.silence")

local api = vim.api
local M = {}

---@param buf integer
---@return boolean whether a plugin writes this buffer itself
function M.exists(buf)
  local path = api.nvim_buf_get_name(buf)
  return vim.iter(api.nvim_get_autocmds({ event = "BufWriteCmd" })):any(function(autocmd)
    if autocmd.buflocal then
      return autocmd.buffer == buf
    end
    local ok, pattern = pcall(vim.fn.glob2regpat, autocmd.pattern)
    return not ok or vim.fn.match({ path, vim.fs.basename(path) }, pattern) >= 0
  end)
end

---Makes Neovim accept the file on disk as the buffer's own, so that the user's :write asks nothing about it.
---It runs :write with a BufWriteCmd that does nothing, which Neovim counts as a write.
---@param buf integer
---@param as_saved? boolean clears 'modified', so that an undo makes the buffer differ from its file, as after a write
function M.accept_file(buf, as_saved)
  if M.exists(buf) then
    return
  end
  local writer = api.nvim_create_autocmd("BufWriteCmd", {
    buffer = buf,
    callback = function()
      if as_saved then
        vim.bo[buf].modified = false
      end
    end,
  })
  -- Where our BufWriteCmd would not run, the file would really be written. So the write happens inside a nested
  -- autocommand: either both run, or neither.
  local outer = api.nvim_create_autocmd("User", {
    pattern = "McpServerAcceptFile",
    nested = true,
    callback = function()
      api.nvim_buf_call(buf, function()
        vim.cmd("silent! lockmarks write!")
      end)
    end,
  })
  pcall(silence.with_options, { eventignore = "", write = true }, {}, function()
    api.nvim_exec_autocmds("User", { pattern = "McpServerAcceptFile", modeline = false })
  end)
  api.nvim_del_autocmd(outer)
  api.nvim_del_autocmd(writer)
end

return M
