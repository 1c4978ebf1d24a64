-- Runs git in a user's repository, so that none of the repository's filter programs runs.
local errors = require("mcp_server.errors")
local paths = require("mcp_server.files.paths")
local process = require("mcp_server.call.process")

local M = {}

local TIMEOUT_MS = 15000

---@class mcp.GitContext
---@field root string where git runs
---@field flags string[] go before its command
---@field env? table<string, string>

---@class mcp.Repository: mcp.GitContext
---@field filters table<string, true> the names of the filters that are configured, and that `flags` switch off

---@async
---@param context mcp.GitContext
---@param args string[] paths among them are taken literally
---@return string? stdout nil if git failed
---@return string stderr
function M.run(context, args)
  local all = vim.list_extend({ "--literal-pathspecs", unpack(context.flags) }, args)
  local result = process.git(all, { cwd = context.root, env = context.env, timeout_ms = TIMEOUT_MS })
  if result.stopped then
    errors.raise("TIMEOUT", "git took over %d s. Try again.", TIMEOUT_MS / 1000)
  end
  return result.code == 0 and result.stdout or nil, result.stderr
end

---Raises unless the path is in a work tree.
---@async
---@param path string a file or folder, with symlinks resolved; it need not exist
---@return mcp.Repository
function M.repository(path)
  if vim.fn.executable("git") == 0 then
    errors.raise("EDITOR_ERROR", "git is not on Neovim's PATH. Ask the user to install it.")
  end
  local folder = path
  while vim.fn.isdirectory(folder) == 0 do
    folder = vim.fs.dirname(folder)
  end
  local root, problem = M.run({ root = folder, flags = {} }, { "rev-parse", "--show-toplevel" })
  if not root then
    errors.raise("NOT_FOUND", "%s is not in a git work tree (%s). Use show_diff.", path, problem:match("[^\n]*"))
  end
  local repository = { root = paths.absolute((assert(root):gsub("\n$", ""))), flags = {}, filters = {} }
  local keys = M.run(repository, { "config", "-z", "--name-only", "--get-regexp", [[^filter\..*\.(clean|process)$]] })
  for name in (keys or ""):gmatch("filter%.(%Z+)%.%a+%z") do
    repository.filters[name] = true
    for _, setting in ipairs({ "clean=", "process=", "required=false" }) do
      vim.list_extend(repository.flags, { "-c", ("filter.%s.%s"):format(name, setting) })
    end
  end
  return repository
end

return M
