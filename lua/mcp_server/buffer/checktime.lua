-- Asks Neovim what it knows of a buffer's file, and has it reload the buffer, without any question to the user.
local disk = require("mcp_server.files.disk")
local silence = require("mcp_server.user.silence")

local api = vim.api
local M = {}

local MAX_UNDOABLE_LINES = 200000

---@return boolean whether Neovim refuses :file, :checktime and :edit, as it does in the command-line window
function M.is_refused()
  return vim.fn.getcmdwintype() ~= ""
end

---Whether the buffer has never read or written a file.
---@param buf integer
---@return boolean
function M.is_new(buf)
  return not M.is_refused()
    and api.nvim_buf_call(buf, function()
      return vim.fn.execute("file"):find(vim.fn.gettext("[New]"), 1, true) ~= nil
    end)
end

---Asks Neovim whether the file changed. A buffer without unsaved changes is then reloaded, keeping its folds.
---@param buf integer
---@param reload? mcp.Reload
---@return boolean
function M.run(buf, reload)
  -- For a new buffer whose file has appeared, :checktime asks the user a question that we cannot answer.
  if M.is_new(buf) then
    return vim.bo[buf].modified
  end
  -- By default a reload of more than 10,000 lines erases the undo history. A value that the user chose stands.
  local undoreload = vim.o.undoreload == 10000 and MAX_UNDOABLE_LINES or vim.o.undoreload
  local _, noticed = silence.regardless(function()
    -- 'autoread' would reload without detecting the line ends and the encoding again.
    silence.with_options({ autoread = false }, { buf = buf }, function()
      silence.with_options({ undoreload = undoreload }, {}, function()
        vim.cmd.checktime({ count = buf })
      end)
    end)
  end, reload)
  return noticed
end

---Whether the file changed under unsaved changes, when we missed the last write (autosave skips autocommands).
---@param buf integer
---@param stat uv.fs_stat.result
---@return boolean
function M.changed_unseen(buf, stat)
  if M.run(buf) then
    return true
  end
  -- Neovim may have reported it already, so see whether the file is newer than the first unsaved change.
  local unsaved_since
  for _, entry in ipairs(vim.fn.undotree(buf).entries) do
    unsaved_since = not entry.save and (unsaved_since or entry.time) or nil
  end
  return unsaved_since ~= nil and stat.mtime.sec > unsaved_since + 1 and stat.mtime.sec <= os.time()
end

---Copies the file's lines where Neovim refuses to reload. The record stays, so the next call reloads properly.
---@param buf integer
function M.copy_from_disk(buf)
  local lines = disk.lines(buf)
  if lines and not disk.matches(buf) then
    silence.with_options({ modifiable = true, readonly = false }, { buf = buf }, function()
      api.nvim_buf_set_lines(buf, 0, -1, true, lines)
    end)
    vim.bo[buf].modified = false
  end
end

return M
