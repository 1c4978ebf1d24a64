-- clangd names the text's version in each push, but reads headers from disk and keeps them parsed. After they
-- change it says nothing, or first pushes what the old ones give. A file that is opened anew has neither fault.
local async = require("mcp_server.call.async")
local push = require("mcp_server.lsp.servers.push")

local api = vim.api

---@class mcp.ClangdRecord: mcp.ServerRecord
local M = {
  names = { "clangd" },
  config_files = { "compile_commands.json", "compile_flags.txt", ".clangd", ".clang-tidy" },
  edit_only = { "clangd.applyFix", "clangd.applyTweak" },
  limit = "a header has unsaved changes",
}

-- It keeps what it has read of a config file for five seconds.
local CONFIG_MS = 5100

local HEADERS = { "h", "hh", "hpp", "hxx", "inc", "inl", "ipp", "def", "tpp", "tcc", "txx", "cuh" }
M.extensions = { "c", "cc", "cpp", "cxx", unpack(HEADERS) }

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
    return unsaved and vim.list_contains(HEADERS, vim.fn.fnamemodify(api.nvim_buf_get_name(other), ":e"))
  end)
end

---@param state mcp.ServerState
---@param buf integer
---@return boolean
local function has_present_headers(state, buf)
  local path = api.nvim_buf_get_name(buf)
  local opening, present = state.openings[path], directives(buf)
  if not opening then
    return false
  end
  opened_with[opening] = state.sent[path] == opening.at and present or opened_with[opening]
  return opened_with[opening] == present
    and state.configured_at + CONFIG_MS < opening.at
    and vim.iter(HEADERS):all(function(extension)
      return (state.written_at[extension] or 0) < opening.at
    end)
end

---clangd answers this request only after it has parsed the file and pushed any diagnostics.
---@async
---@param requester mcp.Requester
---@param buf integer
local function await_parse(requester, buf)
  requester:ask("textDocument/documentLink", { textDocument = { uri = vim.uri_from_bufnr(buf) } })
end

---@async
function M.diagnostics(requester, buf)
  local state = requester.state
  if misses_a_header(requester.client, buf) then
    return nil, "it reads headers from disk, so it cannot check other files until those are saved"
  end
  requester:wait_during("using its old configuration, for five seconds", function()
    return async.now() > state.configured_at + CONFIG_MS
  end)
  push.flush(requester)
  local usable = api.nvim_buf_is_loaded(buf) and has_present_headers(state, buf)
  if usable and not push.for_present_text(state, buf) then
    await_parse(requester, buf)
  end
  -- It also stays silent about a new version with the same text.
  if api.nvim_buf_is_loaded(buf) and not (usable and push.for_present_text(state, buf)) then
    push.open_again(requester, buf, true)
    await_parse(requester, buf)
  end
  local last_push = api.nvim_buf_is_loaded(buf) and push.for_present_text(state, buf)
  return last_push and has_present_headers(state, buf) and last_push.items or nil
end

-- Indexing begins once the first file is parsed, and then shows as progress.
---@async
function M.ready(requester, buf)
  await_parse(requester, buf)
  return false
end

return M
