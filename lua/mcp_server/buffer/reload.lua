-- Whether a file has changed since its buffer read or wrote it, and reloading it if nothing would be lost.
local disk = require("mcp_server.files.disk")
local keep_cursors = require("mcp_server.user.keep_cursors")
local silence = require("mcp_server.user.silence")
local text = require("mcp_server.text")

local api = vim.api
local M = {}

-- A second write within one tick of the file system's clock leaves the same time, so a file this fresh
-- is compared by content once.
local FRESH_MS = 20
local MAX_COMPARED_BYTES = 512 * 1024
local MAX_KEPT_BYTES = 256 * 1024
local MAX_FOLLOWED_LINES = 20000

---Neovim keeps its own note of each file, but tells of a change only once.
---@class mcp.FileRecord
---@field stamp string
---@field writes integer
---@field base? string the file's bytes; written again unchanged, as by `git stash pop`, it is no conflict
---@field fresh? boolean
---@field written? boolean just now, so an autocommand may have changed the file before it was stamped
---@field conflict? boolean

---@type table<integer, mcp.FileRecord>
local known = {}

---Notes that the buffer has just read or written its file.
---@param buf integer
---@param written? boolean
function M.remember(buf, written)
  local path = api.nvim_buf_get_name(buf)
  local stat = vim.uv.fs_stat(path)
  local seconds, microseconds = vim.uv.gettimeofday()
  local age_ms = stat and (seconds - stat.mtime.sec) * 1e3 + microseconds / 1e3 - stat.mtime.nsec / 1e6
  silence.appeared[buf] = nil
  known[buf] = {
    stamp = disk.stamp_of(stat),
    writes = vim.fn.undotree(buf).save_last,
    base = stat and stat.type == "file" and stat.size <= MAX_KEPT_BYTES and disk.read(path) or nil,
    written = written,
    fresh = stat and math.abs(age_ms or 0) < FRESH_MS and stat.size <= MAX_COMPARED_BYTES,
  }
end

---@param buf integer
function M.forget(buf)
  known[buf], silence.appeared[buf] = nil, nil
end

---@return boolean whether Neovim refuses :file, :checktime and :edit
local function in_cmdline_window()
  return vim.fn.getcmdwintype() ~= ""
end

---Whether the buffer has never read or written a file.
---@param buf integer
---@return boolean
local function is_new(buf)
  return not in_cmdline_window()
    and api.nvim_buf_call(buf, function()
      return vim.fn.execute("file"):find(vim.fn.gettext("[New]"), 1, true) ~= nil
    end)
end

---Asks Neovim whether the file changed. A buffer without unsaved changes is then reloaded, keeping its folds.
---@param buf integer
---@param reload? mcp.Reload
---@return boolean
local function checktime(buf, reload)
  -- See silence.appeared.
  if is_new(buf) then
    return vim.bo[buf].modified
  end
  local _, noticed = silence.regardless(function()
    -- 'autoread' would reload without detecting the line ends and the encoding again.
    local own = api.nvim_get_option_value("autoread", { buf = buf })
    silence.with_options(
      { autoread = false },
      own == vim.go.autoread and { scope = "global" } or { buf = buf },
      function()
        vim.cmd.checktime({ count = buf })
      end
    )
  end, reload)
  return noticed
end

---@param buf integer
---@return boolean whether the file has the bytes that the buffer read or wrote
local function has_base(buf)
  local base, path = known[buf] and known[buf].base, api.nvim_buf_get_name(buf)
  return base ~= nil and (vim.uv.fs_stat(path) or {}).type == "file" and disk.read(path, #base + 1) == base
end

---Raises if the file has become something that must not be loaded. One that the user opened so is theirs to keep.
---@param buf integer without unsaved changes, and not seen to read its file
---@param stat uv.fs_stat.result
local function check_unseen(buf, stat)
  local loadable, problem = pcall(disk.check_loadable, api.nvim_buf_get_name(buf))
  if not loadable and (stat.type ~= "file" or is_new(buf) or not in_cmdline_window() and checktime(buf, "")) then
    known[buf] = { stamp = "unknown", writes = vim.fn.undotree(buf).save_last }
    error(problem, 0)
  end
end

---@param buf integer without unsaved changes
---@param comparable boolean whether to compare the text, in case Neovim has told of the change before
local function refresh(buf, comparable)
  local tick = api.nvim_buf_get_changedtick(buf)
  local positions = api.nvim_buf_line_count(buf) <= MAX_FOLLOWED_LINES and keep_cursors.note(buf) or {}
  local old = #positions > 0 and api.nvim_buf_get_lines(buf, 0, -1, true)
  local reloaded = checktime(buf, comparable and has_base(buf) and not known[buf].written and "reload" or nil)
  if not reloaded and (is_new(buf) or comparable and not disk.matches(buf)) then
    local encoding = disk.has_chosen_encoding(buf) and " ++enc=" .. vim.bo[buf].fileencoding or ""
    silence.regardless(function()
      api.nvim_buf_call(buf, function()
        vim.cmd("keepalt keepjumps edit!" .. encoding)
      end)
    end)
  end
  M.remember(buf)
  if old and api.nvim_buf_get_changedtick(buf) ~= tick and api.nvim_buf_line_count(buf) <= 2 * MAX_FOLLOWED_LINES then
    keep_cursors.follow(positions, text.diff(old, api.nvim_buf_get_lines(buf, 0, -1, true)), function(first, last)
      return text.slice(old, first, last)
    end)
    keep_cursors.put(positions)
  end
end

---For a buffer with unsaved changes whose last read or write was not seen, as under an autosave plugin.
---@param buf integer
---@param stat uv.fs_stat.result
---@return boolean
local function changed_unseen(buf, stat)
  if checktime(buf) then
    return true
  end
  -- Neovim may have told the user already. The first change after the last write dates the buffer's base.
  local unsaved_since
  for _, entry in ipairs(vim.fn.undotree(buf).entries) do
    unsaved_since = not entry.save and (unsaved_since or entry.time) or nil
  end
  return unsaved_since ~= nil and stat.mtime.sec > unsaved_since + 1 and stat.mtime.sec <= os.time()
end

---@param buf integer
---@return boolean whether `buffer` has nothing to do
function M.is_current(buf)
  local record = known[buf]
  return record ~= nil
    and not record.conflict
    and not record.written
    and not (record.fresh and not vim.bo[buf].modified)
    and record.stamp == disk.stamp(api.nvim_buf_get_name(buf))
end

---@param buf integer
---@return boolean whether `buffer` is known to replace its text
function M.will_reload(buf)
  return known[buf] ~= nil and not vim.bo[buf].modified and known[buf].stamp ~= disk.stamp(api.nvim_buf_get_name(buf))
end

---Gives the right text without a reload. Nothing is remembered, so a real one follows.
---@param buf integer
local function copy_from_disk(buf)
  local lines = not vim.bo[buf].modified and disk.lines(buf)
  if lines and not disk.matches(buf) then
    silence.with_options({ modifiable = true, readonly = false }, { buf = buf }, function()
      api.nvim_buf_set_lines(buf, 0, -1, true, lines)
    end)
    vim.bo[buf].modified = false
  end
end

---Brings a buffer without unsaved changes up to date with its file.
---@param buf integer a loaded buffer with a file name
---@return "conflict"|"deleted"|nil trouble "conflict" when both have changed
function M.buffer(buf)
  local path, record = api.nvim_buf_get_name(buf), known[buf]
  local stat = vim.uv.fs_stat(path)
  if not stat then
    return (record and record.stamp ~= disk.MISSING or not record and not is_new(buf)) and "deleted" or nil
  end
  local differs = record ~= nil and record.stamp ~= disk.stamp_of(stat)
  local modified = vim.bo[buf].modified
  if differs and not modified then
    disk.check_loadable(path)
  elseif not record and not modified then
    check_unseen(buf, stat)
  end
  if in_cmdline_window() then
    copy_from_disk(buf)
    return modified and (differs or record and record.conflict) and "conflict" or nil
  elseif not modified then
    refresh(buf, stat.type == "file" and (differs or stat.size <= MAX_COMPARED_BYTES))
    return nil
  end
  local unseen = not record
    or record.written
    or ((differs or record.conflict) and vim.fn.undotree(buf).save_last ~= record.writes)
  if unseen then
    local trusted = record and not differs and not record.conflict
    local conflict = trusted and checktime(buf) or not trusted and changed_unseen(buf, stat)
    M.remember(buf)
    known[buf].conflict, known[buf].base = conflict, not conflict and known[buf].base or nil
  elseif differs then
    local as_before = has_base(buf)
    record.stamp, record.conflict = disk.stamp_of(stat), not as_before and not disk.matches(buf)
    record.base = (as_before or record.conflict) and record.base or nil
  end
  silence.appeared[buf] = is_new(buf) or nil
  return known[buf].conflict and "conflict" or nil
end

return M
