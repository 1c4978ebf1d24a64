-- The review as of a file's last write. It is what holds when unsaved text is discarded, and what is stored.
local deltas = require("mcp_server.review.core.deltas")
local disk = require("mcp_server.files.disk")
local pending = require("mcp_server.review.pending")
local states = require("mcp_server.review.core.state")
local text = require("mcp_server.text")

local M = {}

local MAX_EARLIER = 4

---@class mcp.Saved
---@field lines string[] the file's text
---@field state mcp.State

---How a file's lines are written as bytes.
---@alias mcp.FileOptions { fileformat: string, endofline: boolean, bomb: boolean, fileencoding: string }

local BYTE_ORDER_MARKS = { ["\255\254"] = "utf-16le", ["\254\255"] = "utf-16be" }

---Splits a file's bytes into the lines that a buffer of it would have.
---@param bytes string
---@param encoding? string as iconv names it; guessed as by the default 'fileencodings' if absent
---@param fileformat? string guessed if absent
---@return string[] lines
---@return mcp.FileOptions options
function M.decode(bytes, encoding, fileformat)
  encoding = BYTE_ORDER_MARKS[bytes:sub(1, 2)] or encoding
  if not encoding and bytes:find("[\128-\255]") then
    local wide = vim.iconv(bytes, "utf-8", "utf-16le")
    if not wide or vim.iconv(wide, "utf-16le", "utf-8") ~= bytes then
      encoding = "latin1"
    end
  end
  local lines, options = disk.decode(encoding and vim.iconv(bytes, encoding, "utf-8") or bytes, fileformat)
  return lines, vim.tbl_extend("force", options, { fileencoding = encoding or "utf-8" })
end

---@param document mcp.Document
---@return string[]? lines nil if there is no such text file
function M.read(document)
  local stat = document.path ~= "" and vim.uv.fs_stat(document.path)
  local bytes = stat and stat.type == "file" and stat.size <= disk.MAX_FILE_BYTES and disk.read(document.path)
  if bytes and not disk.looks_binary(bytes) then
    return (M.decode(bytes, document.encoding))
  end
end

---@param document mcp.Document
---@param lines string[] not to be changed afterwards
---@param state mcp.State
function M.set(document, lines, state)
  document.saved, document.stamp = { lines = lines, state = state }, disk.stamp(document.path)
  document.version = document.version + 1
end

---Keeps the saved state for the case that its text comes back, as after `git stash pop`.
---@param document mcp.Document
local function set_aside(document)
  if document.saved and (document.saved.state.log or #document.saved.state.hunks > 0) then
    table.insert(document.earlier, 1, document.saved)
    document.earlier[MAX_EARLIER + 1] = nil
  end
end

---@param differences mcp.Delta[]
---@return integer
local function count_lines(differences)
  return vim.iter(differences):fold(0, function(sum, delta)
    return sum + #delta.old + #delta.new
  end)
end

---The state for a text that is, or was, in the file. If it is new, someone other than an agent wrote it.
---@param document mcp.Document
---@param lines string[]
---@return mcp.State
---@return boolean known whether the file has had this text before
function M.state_for(document, lines)
  local saved = document.saved
  if not saved then
    return states.EMPTY, false
  elseif text.same_lines(saved.lines, lines) then
    return pending.without_accepted(document, saved.state), true
  end
  for index, earlier in ipairs(document.earlier) do
    if text.same_lines(earlier.lines, lines) then
      table.remove(document.earlier, index)
      set_aside(document)
      return pending.without_accepted(document, earlier.state), true
    end
  end
  local base, differences = saved, deltas.between(saved.lines, lines)
  -- A file can be seen half written. The text from before those outside writes may then be the closer one.
  if document.merged and document.merged.state == saved.state then
    local from_before = deltas.between(document.merged.base.lines, lines)
    if count_lines(from_before) < count_lines(differences) then
      base, differences = document.merged.base, from_before
    end
  else
    document.merged = { base = saved }
  end
  set_aside(document)
  local revision = { cause = "disk", deltas = differences }
  if deltas.only_format(differences) then
    revision = { cause = "format", deltas = deltas.of_formatter(base.lines, differences) }
  end
  document.merged.state = states.revise(pending.without_accepted(document, base.state), revision)
  return document.merged.state, false
end

return M
