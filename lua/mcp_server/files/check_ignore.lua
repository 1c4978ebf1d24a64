-- Runs `git check-ignore`, which only reads, and runs no hook or filter.
local async = require("mcp_server.call.async")
local process = require("mcp_server.call.process")

local M = {}

---Goes by the rules alone, so a tracked file can be among the ignored. With the index, git would refuse a path in a
---submodule, and each path would cost as much as the repository has files.
---@async
---@param names string[] absolute, or relative to `cwd`
---@param options { cwd: string, flags?: string[], timeout_ms?: number } the flags go before git's command
---@return table<string, true?> ignored
---@return boolean complete false if git is missing, or could not answer for all of them
function M.among(names, options)
  local args = vim.list_extend(vim.list_slice(options.flags or {}), { "check-ignore", "--no-index", "-z", "--stdin" })
  local run = { cwd = options.cwd, stdin = table.concat(names, "\0"), timeout_ms = options.timeout_ms }
  ---@async
  local ran, result = async.attempt(function()
    return process.git(args, run)
  end)
  local ignored = {}
  for name in (ran and result.stdout or ""):gmatch("%Z+") do
    ignored[name] = true
  end
  return ignored, ran and (result.code == 0 or result.code == 1)
end

return M
