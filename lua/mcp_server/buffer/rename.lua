-- Gives a buffer its moved file's name without reading it again, so its text, undo history, encoding, cursors
-- and marks all stay.
local documents = require("mcp_server.review.documents")
local errors = require("mcp_server.errors")
local paths = require("mcp_server.files.paths")
local reload = require("mcp_server.buffer.reload")
local silence = require("mcp_server.user.silence")
local write_cmd = require("mcp_server.buffer.write_cmd")

local api = vim.api
local M = {}

---@param buf integer
---@param path string
local function set_name(buf, path)
  local old_name = api.nvim_buf_get_name(buf)
  documents.on_moved(buf, path)
  silence.regardless(function()
    silence.with_modifiers("keepalt", function()
      api.nvim_buf_set_name(buf, path)
    end)
    local leftover = paths.buffer_of(old_name)
    if leftover and leftover ~= buf then
      api.nvim_buf_delete(leftover, { force = true })
    end
  end)
  if api.nvim_buf_get_name(buf) == old_name then
    errors.raise("EDITOR_ERROR", "Neovim did not rename buffer %d. Ask the user to close it, then try again", buf)
  end
end

---@param buf integer whose file has not changed since the buffer read or wrote it
---@param path string
function M.rename(buf, path)
  if not api.nvim_buf_is_loaded(buf) then
    return set_name(buf, path)
  end
  -- Language servers must hear that the old name closed, before the buffer forgets it.
  local clients = package.loaded["vim.lsp"] and vim.lsp.get_clients({ bufnr = buf }) or {}
  for _, client in ipairs(clients) do
    vim.lsp.buf_detach_client(buf, client.id)
  end
  local detected = vim.filetype.match({ buf = buf })
  set_name(buf, path)
  -- Until a renamed buffer has read or written its file, the user's :write is refused with "File exists".
  write_cmd.accept_file(buf)
  reload.remember(buf)
  local filetype = vim.filetype.match({ buf = buf })
  if filetype ~= detected and filetype ~= vim.bo[buf].filetype then
    pcall(silence.regardless, function()
      vim.bo[buf].filetype = filetype or ""
    end)
  else
    for _, client in ipairs(clients) do
      vim.lsp.buf_attach_client(buf, client.id)
    end
  end
end

return M
