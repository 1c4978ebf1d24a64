-- Files on disk, and whether one has changed since its buffer read or wrote it.
local errors = require("mcp_server.errors")
local quiet = require("mcp_server.editor.quiet")
local text = require("mcp_server.editor.text")

local api = vim.api
local M = {}

M.MAX_FILE_BYTES = 50 * 1024 * 1024

local MISSING = "missing"
local SNIFF_BYTES = 8000
-- A second write within one tick of the file system's clock leaves the same time, so a file this fresh
-- is compared by content once.
local FRESH_MS = 20
local MAX_COMPARED_BYTES = 512 * 1024

---Neovim keeps its own note of each file, but tells of a change only once.
---@type table<integer, { stamp: string, writes: integer, fresh?: boolean, conflict?: boolean }>
local known = {}

---@param stat? uv.fs_stat.result
---@return string
local function stamp_of(stat)
  return stat and ("%d.%d %d %d"):format(stat.mtime.sec, stat.mtime.nsec, stat.size, stat.ino) or MISSING
end

---@param path string
---@return string stamp that differs once the file was written
function M.stamp(path)
  return stamp_of((vim.uv.fs_stat(path)))
end

---@param path string
---@param max_bytes? integer
---@return string? bytes
---@return string? problem
function M.read(path, max_bytes)
  local file, problem = io.open(path, "rb")
  if not file then
    return nil, problem
  end
  local bytes = file:read(max_bytes or "*a") or ""
  file:close()
  return bytes
end

---@param path string
---@param bytes string
---@param flags "w"|"wx"
---@param mode? integer
function M.write(path, bytes, flags, mode)
  local file = assert(vim.uv.fs_open(path, flags, mode or tonumber("666", 8)))
  local written, problem = vim.uv.fs_write(file, bytes)
  vim.uv.fs_close(file)
  assert(written == #bytes, problem or ("could not write all of " .. path))
end

---@param start string a file's first bytes
---@return boolean
function M.looks_binary(start)
  local wide = start:find("^\255\254") or start:find("^\254\255") or start:find("^%z%z\254\255")
  return not wide and start:sub(1, SNIFF_BYTES):find("%z") ~= nil
end

---Raises unless the path is a regular text file of a size that can be loaded.
---@param path string
---@param max_bytes? integer
function M.check_loadable(path, max_bytes)
  max_bytes = max_bytes or M.MAX_FILE_BYTES
  local stat = vim.uv.fs_stat(path)
  if not stat then
    return errors.raise("NOT_FOUND", "%s does not exist. Check the path; list_buffers shows what is open.", path)
  elseif stat.type ~= "file" then
    errors.raise("INVALID_ARGUMENT", "%s is a %s. Give the path of a regular text file.", path, stat.type)
  elseif stat.size > max_bytes then
    errors.raise(
      "TOO_LARGE",
      "%s has %d bytes, and the limit is %d MiB. Use a tool that streams it.",
      path,
      stat.size,
      max_bytes / 1024 / 1024
    )
  end
  local start, problem = M.read(path, SNIFF_BYTES)
  if not start then
    errors.raise("EDITOR_ERROR", "Cannot read %s. Check its permissions.", problem)
  elseif M.looks_binary(start) then
    errors.raise("INVALID_ARGUMENT", "%s is a binary file. Give the path of a text file.", path)
  end
end

---The buffer's encoding as iconv names it, or nil for UTF-8.
---@param buf integer
---@return string?
function M.encoding(buf)
  local encoding = vim.bo[buf].fileencoding
  local names = { ["utf-16"] = "utf-16be", ["ucs-2"] = "utf-16be", ["ucs-2le"] = "utf-16le", ["ucs-4"] = "ucs-4be" }
  return encoding ~= "" and encoding ~= "utf-8" and (names[encoding] or encoding:gsub("^%dbit%-", "")) or nil
end

---@param path string
---@param encoding? string
---@param fileformat? string guessed if absent
---@return string[]?
function M.lines_of(path, encoding, fileformat)
  local stat = vim.uv.fs_stat(path)
  local bytes = stat and stat.type == "file" and stat.size <= M.MAX_FILE_BYTES and M.read(path) or nil
  if bytes and encoding then
    bytes = vim.iconv(bytes, encoding, "utf-8")
  end
  return bytes and (M.decode(bytes, fileformat))
end

---Splits a file's text into lines as Neovim would.
---@param content string
---@param fileformat? string guessed if absent
---@return string[] lines
---@return { fileformat: string, endofline: boolean, bomb: boolean } options that write it back the same
function M.decode(content, fileformat)
  local body, marks = content:gsub("^\239\187\191", "")
  local all_crlf = body:find("\r\n", 1, true) and not body:find("^\n") and not body:find("[^\r]\n")
  fileformat = fileformat or (all_crlf and "dos" or "unix")
  local line_end = ({ dos = "\r\n", mac = "\r" })[fileformat]
  body = line_end and body:gsub(line_end, "\n") or body
  local ends_line = body:sub(-1) == "\n"
  local options = { fileformat = fileformat, endofline = ends_line or body == "", bomb = marks > 0 }
  return text.split(ends_line and body:sub(1, -2) or body), options
end

---The file's lines, decoded as its buffer's options say.
---@param buf integer
---@return string[]?
function M.lines(buf)
  return M.lines_of(api.nvim_buf_get_name(buf), M.encoding(buf), vim.bo[buf].fileformat)
end

---@param buf integer
---@return boolean
function M.matches(buf)
  local lines = M.lines(buf)
  return lines ~= nil and text.same_lines(lines, api.nvim_buf_get_lines(buf, 0, -1, true))
end

---Notes that the buffer has just read or written its file.
---@param buf integer
function M.remember(buf)
  local stat = vim.uv.fs_stat(api.nvim_buf_get_name(buf))
  local seconds, microseconds = vim.uv.gettimeofday()
  local age_ms = stat and (seconds - stat.mtime.sec) * 1e3 + microseconds / 1e3 - stat.mtime.nsec / 1e6
  quiet.appeared[buf] = nil
  known[buf] = {
    stamp = stamp_of(stat),
    writes = vim.fn.undotree(buf).save_last,
    fresh = stat and math.abs(age_ms or 0) < FRESH_MS and stat.size <= MAX_COMPARED_BYTES,
  }
end

---@param buf integer
function M.forget(buf)
  known[buf], quiet.appeared[buf] = nil, nil
end

function M.forget_all()
  known, quiet.appeared = {}, {}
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
---@return boolean
local function checktime(buf)
  -- See quiet.appeared.
  if is_new(buf) then
    return vim.bo[buf].modified
  end
  local _, noticed = quiet.run(function()
    -- 'autoread' would reload without detecting the line ends and the encoding again.
    local own = api.nvim_get_option_value("autoread", { buf = buf })
    quiet.with_options(
      { autoread = false },
      own == vim.go.autoread and { scope = "global" } or { buf = buf },
      function()
        vim.cmd.checktime({ count = buf })
      end
    )
  end)
  return noticed
end

---Reads the file again, whatever the buffer holds.
---@param buf integer
function M.reload(buf)
  quiet.run(function()
    api.nvim_buf_call(buf, function()
      vim.cmd("keepalt keepjumps edit!")
    end)
  end)
  M.remember(buf)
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
---@return boolean whether `sync` has nothing to do
function M.is_current(buf)
  local record = known[buf]
  return record ~= nil
    and not record.conflict
    and not (record.fresh and not vim.bo[buf].modified)
    and record.stamp == M.stamp(api.nvim_buf_get_name(buf))
end

---Gives the right text without a reload. Nothing is remembered, so a real one follows.
---@param buf integer
local function copy_from_disk(buf)
  local lines = not vim.bo[buf].modified and M.lines(buf)
  if lines and not M.matches(buf) then
    quiet.with_options({ modifiable = true, readonly = false }, { buf = buf }, function()
      api.nvim_buf_set_lines(buf, 0, -1, true, lines)
    end)
    vim.bo[buf].modified = false
  end
end

---Brings a buffer without unsaved changes up to date with its file.
---@param buf integer a loaded buffer with a file name
---@return "conflict"|"deleted"|nil trouble "conflict" when both have changed
function M.sync(buf)
  local path, record = api.nvim_buf_get_name(buf), known[buf]
  local stat = vim.uv.fs_stat(path)
  if not stat then
    return (record and record.stamp ~= MISSING or not record and not is_new(buf)) and "deleted" or nil
  end
  local differs = record ~= nil and record.stamp ~= stamp_of(stat)
  local modified = vim.bo[buf].modified
  if differs and not modified then
    M.check_loadable(path)
  end
  if in_cmdline_window() then
    copy_from_disk(buf)
    return modified and (differs or record and record.conflict) and "conflict" or nil
  elseif not modified then
    local comparable = stat.type == "file" and (differs or stat.size <= MAX_COMPARED_BYTES)
    if not checktime(buf) and (is_new(buf) or comparable and not M.matches(buf)) then
      M.reload(buf)
    end
    M.remember(buf)
    return nil
  end
  local unseen = not record or ((differs or record.conflict) and vim.fn.undotree(buf).save_last ~= record.writes)
  if unseen then
    local conflict = changed_unseen(buf, stat)
    M.remember(buf)
    known[buf].conflict = conflict
  elseif differs then
    record.stamp, record.conflict = stamp_of(stat), not M.matches(buf)
  end
  quiet.appeared[buf] = is_new(buf) or nil
  return known[buf].conflict and "conflict" or nil
end

return M
