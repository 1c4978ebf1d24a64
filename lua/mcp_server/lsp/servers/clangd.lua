-- clangd names the text's version in each push, but reads headers from disk and keeps them parsed. After they
-- change it says nothing, or first pushes what the old ones give. A file that is opened anew has neither fault.
local pushed = require("mcp_server.lsp.servers.push")
local scan = require("mcp_server.lsp.file_watch.scan")
local servers = require("mcp_server.lsp.servers")

local api = vim.api

---@class mcp.ClangdStrategy: mcp.Strategy
local M = {}

---The preprocessor lines that each file was opened with.
---@type table<mcp.Opening, string>
local opened_with = setmetatable({}, { __mode = "k" })

---@param buf integer
---@return string
local function directives(buf)
  local lines = vim.tbl_filter(function(line)
    return line:find("^%s*#") ~= nil
  end, api.nvim_buf_get_lines(buf, 0, -1, false))
  return table.concat(lines, "\n")
end

---@param client vim.lsp.Client
---@param buf integer
---@return boolean whether a header other than this buffer has unsaved changes
local function misses_a_header(client, buf)
  return vim.iter(pairs(client.attached_buffers)):any(function(other)
    local unsaved = other ~= buf and api.nvim_buf_is_loaded(other) and vim.bo[other].modified
    return unsaved and vim.list_contains(servers.HEADERS, scan.extension(api.nvim_buf_get_name(other)))
  end)
end

---@param heard mcp.Heard
---@param buf integer
---@return boolean
local function has_present_headers(heard, buf)
  local path = api.nvim_buf_get_name(buf)
  local opening, present = heard.openings[path], directives(buf)
  if not opening then
    return false
  end
  opened_with[opening] = heard.sent[path] == opening.at and present or opened_with[opening]
  return opened_with[opening] == present
    and vim.iter(servers.HEADERS):all(function(extension)
      return (heard.written_at[extension] or 0) < opening.at
    end)
end

---It answers this only after it has checked the text that it has, if it is going to.
---@param inquiry mcp.Inquiry
---@param buf integer
local function await_parse(inquiry, buf)
  inquiry:ask("textDocument/documentLink", { textDocument = { uri = vim.uri_from_bufnr(buf) } })
end

function M.diagnostics(inquiry, buf)
  local heard = inquiry.heard
  if misses_a_header(inquiry.client, buf) then
    inquiry.call:notice("clangd reads headers from disk, so it cannot check other files until those are saved.")
    return nil
  end
  pushed.flush(inquiry)
  local usable = api.nvim_buf_is_loaded(buf) and has_present_headers(heard, buf)
  if usable and not pushed.for_present_text(heard, buf) then
    await_parse(inquiry, buf)
  end
  -- It also stays silent about a new version with the same text.
  if api.nvim_buf_is_loaded(buf) and not (usable and pushed.for_present_text(heard, buf)) then
    pushed.open_again(inquiry, buf, true)
    await_parse(inquiry, buf)
  end
  local push = api.nvim_buf_is_loaded(buf) and pushed.for_present_text(heard, buf)
  return push and has_present_headers(heard, buf) and push.items or nil
end

return M
