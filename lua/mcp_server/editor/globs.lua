-- Matches paths against a list of globs, by the rules of the `deny` option.
local paths = require("mcp_server.editor.paths")

local M = {}

local MAX_REMEMBERED = 5000

---@alias mcp.GlobMatcher fun(path: string): string? the glob that decides for this absolute path

---@param glob string
---@return string[] forms absolute globs, with the symlinks in their fixed start both kept and resolved
local function absolute_forms(glob)
  local fixed, rest = glob:match("^([^*?[{]*)(/[^/]*[*?[{].*)$")
  fixed, rest = fixed or glob, rest or ""
  if fixed == "" then
    return { glob }
  end
  fixed = paths.absolute(fixed)
  return vim.tbl_map(function(start)
    return start:gsub("[][*?{}]", "[%0]") .. rest
  end, { fixed, paths.real(fixed) })
end

---@param glob string
---@return fun(lower_path: string): boolean
local function compile(glob)
  glob = glob:gsub("/%*%*$", ""):gsub("(.)/+$", "%1"):gsub("^%./", ""):gsub("^%*%*/", "")
  local absolute = glob:find("^~?/") ~= nil
  local patterns = vim.tbl_map(function(form)
    return vim.glob.to_lpeg(form:lower())
  end, absolute and absolute_forms(glob) or { glob })
  local one_name = not glob:find("/")
  return function(path)
    -- Every run of whole components is tried, so that a folder's match covers all in it.
    for first in path:gmatch(absolute and "()" or "/()") do
      for last in (path .. "/"):gmatch("()/") do
        if last > first then
          for _, pattern in ipairs(patterns) do
            if
              pattern:match(path:sub(first --[[@as integer]], last - 1))
            then
              return true
            end
          end
          if one_name then
            break
          end
        end
      end
      if absolute then
        break
      end
    end
    return false
  end
end

---@param list string[]
---@return mcp.GlobMatcher
local function build(list)
  local rules = {}
  for index, glob in ipairs(list) do
    local exception = glob:sub(1, 1) == "!"
    local ok, matches = pcall(compile, exception and glob:sub(2) or glob)
    if not ok then
      error(('"%s" in g:mcp_server_deny is not a glob'):format(glob), 0)
    end
    rules[index] = { glob = not exception and glob, matches = matches }
  end
  local verdicts, remembered = {}, 0
  return function(path)
    if verdicts[path] == nil then
      if remembered >= MAX_REMEMBERED then
        verdicts, remembered = {}, 0
      end
      local verdict, lower = false, path:lower()
      for index = #rules, 1, -1 do
        if rules[index].matches(lower) then
          verdict = rules[index].glob
          break
        end
      end
      verdicts[path], remembered = verdict, remembered + 1
    end
    return verdicts[path] or nil
  end
end

---@type table<string, mcp.GlobMatcher>
local matchers = {}

---@param list string[]
---@return mcp.GlobMatcher
---@return string? problem
function M.matcher(list)
  local key = table.concat(list, "\n")
  if not matchers[key] then
    local ok, matcher = pcall(build, list)
    if not ok then
      return function() end, tostring(matcher)
    end
    matchers[key] = matcher
  end
  return matchers[key]
end

return M
