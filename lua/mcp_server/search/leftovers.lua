-- After a rename or a move: the places where the old name still stands as text. A language server changes only the
-- uses that it knows of, which leaves out other projects in the workspace, strings and build files.
local async = require("mcp_server.call.async")
local paths = require("mcp_server.files.paths")
local search = require("mcp_server.search")
local text = require("mcp_server.text")

local M = {}

local SEARCH_MS = 2000
local MAX_LISTED = 10
-- Other files name these by their folder.
local INDEX_FILES = { "index", "init", "__init__", "mod" }

---@async
---@param call mcp.Call
---@param name string
---@param skipped table<string, true> paths whose matches do not count
function M.tell(call, name, skipped)
  local pattern = ("(^|[^A-Za-z0-9_])%s([^A-Za-z0-9_]|$)"):format((name:gsub("[%^$.*+?()[%]{}|\\]", "\\%0")))
  ---@async
  local function find()
    return search.find(call, { pattern = pattern, regex = true, limit = MAX_LISTED })
  end
  local results = async.all({ find }, async.now() + call:fit(SEARCH_MS))[1].results
  if not results then
    return call:notice(("The search for what is left of %s did not finish. Search for it."):format(name))
  end
  local places = {}
  for _, match in ipairs(results[1]) do
    places[#places + 1] = not skipped[match.path] and ("%s:%d"):format(paths.relative(match.path), match.line) or nil
  end
  if #places > 0 then
    local listed = text.first_few(places, MAX_LISTED)
    call:notice(("%s is still in the text at %s. Check whether those should change."):format(name, listed))
  end
end

---@param path string
---@return string name by which other files import it
local function import_name(path)
  local stem = vim.fs.basename(path):gsub("(.)%.[^.]*$", "%1")
  return vim.list_contains(INDEX_FILES, stem) and vim.fs.basename(vim.fs.dirname(path)) or stem
end

---@async
---@param call mcp.Call
---@param from string
---@param to string
---@param updated mcp.FilePlan[] the files whose imports a server has changed
function M.tell_of_move(call, from, to, updated)
  local skipped = { [to] = true }
  -- Where only the folder changes, an import that is right holds the name too.
  for _, entry in ipairs(import_name(from) == import_name(to) and updated or {}) do
    skipped[entry.buf and paths.of_buffer(entry.buf) or ""] = true
  end
  M.tell(call, import_name(from), skipped)
end

return M
