-- The three search programs: how each is called, and how its output is read.
local process = require("mcp_server.call.process")

local M = {}

---@class mcp.Query
---@field pattern string
---@field regex? boolean
---@field names string[] globs for file names; none for all files
---@field posix? boolean the program has no Perl expressions

---@class mcp.Match
---@field path string
---@field line integer
---@field column integer
---@field text string

---@class mcp.SearchProgram
---@field command fun(query: mcp.Query, target: string): string[] `target` is ".", "./file", or "-" for the input
---@field parse fun(record: string): string?, string?, string|integer?, string? path, line, column and text
---@field env? table<string, string>

---@param query mcp.Query
---@return string
local function dialect(query)
  return not query.regex and "-F" or query.posix and "-E" or "-P"
end

---@type mcp.SearchProgram
M.rg = {
  command = function(query, target)
    -- stylua: ignore
    local command = {
      "rg", "--no-config", "--no-messages", "--color=never", "--no-heading", "--with-filename", "--null", "--column",
      "--hidden", "--glob=!.git", "--no-require-git", "--max-columns=2000", "--max-columns-preview",
      query.regex and "--crlf" or "--fixed-strings", target == "-" and "--text" or "--no-text",
    }
    for _, name in ipairs(query.names) do
      -- Unlike --glob, a type does not override the ignore rules.
      vim.list_extend(command, { "--type-add=wanted:" .. name, "--type=wanted" })
    end
    return vim.list_extend(command, { "-e", query.pattern, "--", target })
  end,
  parse = function(record)
    return record:match("^(%Z+)%z(%d+):(%d+):(.*)")
  end,
}

---@type mcp.SearchProgram
M.git = {
  command = function(query)
    -- stylua: ignore
    local command = vim.list_extend(vim.list_slice(process.GIT), {
      "grep", "--untracked", "--no-recurse-submodules", "--no-full-name",
      "--no-color", "-I", "-n", "--column", "-z", dialect(query), "-e", query.pattern, "--",
    })
    for _, name in ipairs(query.names) do
      command[#command + 1] = ":(glob)**/" .. name
    end
    return command
  end,
  parse = function(record)
    return record:match("^(%Z+)%z(%d+)%z(%d+)%z(.*)")
  end,
}

---@type mcp.SearchProgram
M.grep = {
  -- grep gives no column, but it colours the match.
  env = { GREP_COLORS = "mt=1:sl=:cx=:fn=:ln=:bn=:se=:ne", GREP_COLOR = "", GREP_OPTIONS = "" },
  command = function(query, target)
    local command = { "grep", "-nHs", "--null", "--color=always", dialect(query), target == "-" and "-a" or "-I" }
    if target == "." then
      vim.list_extend(command, { "-r", "--devices=skip", "--exclude-dir=.git", "--exclude-dir=node_modules" })
    end
    for _, name in ipairs(query.names) do
      command[#command + 1] = "--include=" .. name
    end
    return vim.list_extend(command, { "-e", query.pattern, "--", target })
  end,
  parse = function(record)
    local path, line, rest = record:match("^(%Z+)%z(%d+):(.*)")
    if path then
      return path, line, rest:find("\27[", 1, true) or 1, (rest:gsub("\27%[[%d;]*[mK]", ""))
    end
  end,
}

return M
