-- Files on disk: their bytes, their lines, and which of them can be loaded.
local errors = require("mcp_server.errors")
local text = require("mcp_server.text")

local api = vim.api
local M = {}

M.MAX_FILE_BYTES = 50 * 1024 * 1024
M.MISSING = "missing"

local SNIFF_BYTES = 8000

---@param stat? uv.fs_stat.result
---@return string
function M.stamp_of(stat)
  return stat and ("%d.%d %d %d"):format(stat.mtime.sec, stat.mtime.nsec, stat.size, stat.ino) or M.MISSING
end

---@param path string
---@return string stamp that differs once the file was written
function M.stamp(path)
  return M.stamp_of((vim.uv.fs_stat(path)))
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

---Whether the user picked the buffer's encoding, which reading the file afresh would not find again.
---@param buf integer
---@return boolean
function M.has_chosen_encoding(buf)
  local encoding = vim.bo[buf].fileencoding
  return M.encoding(buf) ~= nil
    and not vim.bo[buf].bomb
    and not vim.list_contains(vim.opt.fileencodings:get(), encoding)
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

return M
