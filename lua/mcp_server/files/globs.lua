-- Globs as Vim patterns, and the matching of paths by the rules of the `deny` option.
local path_syntax = require("mcp_server.files.path_syntax")
local paths = require("mcp_server.files.paths")

local M = {}

local MAX_REMEMBERED = 5000

---@alias mcp.GlobMatcher fun(path: string): string? the glob that decides for this absolute path

---@param text string
---@return string pattern that matches just this text
local function literal(text)
  return (text:gsub("[\\.*~^$[]", "\\%0"))
end

local WILDCARDS = { ["**/"] = [[\%(.*/\)\=]], ["**"] = ".*", ["*"] = "[^/]*", ["?"] = "[^/]" }

---Neovim's own vim.glob will not do: before 0.12 its `*` misses an empty run, and never backtracks.
---@param glob string
---@return string pattern a Vim pattern; raises if a bracket or a brace is left open
function M.pattern(glob)
  local parts, depth, at = {}, 0, 1
  while at <= #glob do
    local token = glob:match("^%*%*/?", at) or glob:match("^%[!?.[^%]]*%]", at) or glob:sub(at, at)
    assert(token ~= "[")
    local part = WILDCARDS[token] or literal(token)
    if token:find("^%[") then
      local negated, members = token:match("^%[(!?)(.+)%]$")
      part = ([=[/\@![%s%s]]=]):format(negated == "!" and "^" or "", (members:gsub("[]\\^[]", "\\%0")))
    elseif token == "{" then
      part, depth = [[\%(]], depth + 1
    elseif token == "," and depth > 0 then
      part = [[\|]]
    elseif token == "}" and depth > 0 then
      part, depth = [[\)]], depth - 1
    end
    parts[#parts + 1], at = part, at + #token
  end
  assert(depth == 0)
  return table.concat(parts)
end

---@param glob string absolute
---@return string pattern with the symlinks in the glob's fixed start both kept and resolved
local function absolute_pattern(glob)
  local fixed, rest = glob:match("^([^*?[{]*)(/[^/]*[*?[{].*)$")
  if fixed == "" then
    return M.pattern(glob)
  end
  fixed = paths.absolute((fixed or glob) .. "/"):gsub("/$", "")
  return ([[\%%(%s\|%s\)%s]]):format(
    literal(fixed),
    literal((paths.real(fixed .. "/"):gsub("/$", ""))),
    M.pattern(rest or "")
  )
end

---@param glob string
---@return vim.regex regex that matches whole components, so that a folder's match covers all in it
local function compile(glob)
  if path_syntax.windows then
    glob = glob:gsub("\\", "/")
  elseif glob:find("^%a:[/\\]") or glob:find("^\\\\") then
    -- In a configuration that is shared with Windows, such a rule matches nothing here.
    return vim.regex([[\%$.]])
  end
  glob = glob:gsub("/%*%*$", ""):gsub("(.)/+$", "%1"):gsub("^%./", ""):gsub("^%*%*/", "")
  local start = (glob:find("^~/") or path_syntax.is_rooted(glob)) and "^" .. absolute_pattern(glob)
    or "/" .. M.pattern(glob)
  return vim.regex([[\c]] .. start .. [[\%(/\|$\)]])
end

---@param list string[]
---@return mcp.GlobMatcher
local function build(list)
  local rules = {}
  for index, glob in ipairs(list) do
    local exception = glob:sub(1, 1) == "!"
    local ok, regex = pcall(compile, exception and glob:sub(2) or glob)
    if not ok then
      error(('"%s" in g:mcp_server_deny is not a glob'):format(glob), 0)
    end
    rules[index] = { glob = not exception and glob, regex = regex }
  end
  local verdicts, remembered = {}, 0
  return function(path)
    if verdicts[path] == nil then
      if remembered >= MAX_REMEMBERED then
        verdicts, remembered = {}, 0
      end
      local verdict = false
      for index = #rules, 1, -1 do
        if rules[index].regex:match_str(path) then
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
