-- The three search programs: how each is called so that they find the same, and how its output is read.
local process = require("mcp_server.call.process")

local M = {}

local BOM = "\239\187\191"
---git and grep cannot list files, but they can list those that lack a text.
local IN_NO_FILE = "mcp-server " .. vim.fn.sha256("list every file")

---@class mcp.Query
---@field pattern? string absent to list every file
---@field regex? boolean
---@field ignore_case? boolean
---@field context? integer lines to print around each match
---@field names_only? boolean print each file's name and a NUL, in place of its lines
---@field names string[] globs for file names; none for all files
---@field posix? boolean the program has no Perl expressions

---@class mcp.SearchTarget
---@field folder string where the program runs
---@field name string ".", "./file", or "-" for the input
---@field in_repository? boolean the ignore rules of the folders above count too

---@class mcp.FoundLine
---@field path string
---@field line integer
---@field column? integer absent in a line of context
---@field text string

---@class mcp.SearchProgram
---@field command fun(query: mcp.Query, target: mcp.SearchTarget): string[], table<string, string>? and its environment
---@field parse fun(record: string): mcp.FoundLine?
---@field notice? string how its results differ from the others'

---git and grep take a BOM and the CR of a CRLF for text, so `^` and `$` are made to pass over them.
---@param query mcp.Query
---@return string
local function with_anchors(query)
  local anchors = { ["^"] = "^(?:" .. BOM .. ")?", ["$"] = "(?<!\r)(?=\r?$)" }
  if query.posix then
    anchors = { ["^"] = "^(" .. BOM .. ")?", ["$"] = "\r?$" }
  end
  local pattern, parts, at = assert(query.pattern), {}, 1
  while at <= #pattern do
    local token = pattern:match("^\\.", at) or pattern:match("^%[%^?.[^%]]*%]", at) or pattern:sub(at, at)
    parts[#parts + 1], at = anchors[token] or token, at + #token
  end
  return table.concat(parts)
end

---@param query mcp.Query
---@return string[] flags that git and grep share
local function grep_flags(query)
  if not query.pattern then
    return { "-L", "-F", "-e", IN_NO_FILE }
  end
  local flags = { "-F", "-e", query.pattern }
  if query.regex then
    flags = { query.posix and "-E" or "-P", "-e", with_anchors(query) }
  end
  flags[#flags + 1] = query.ignore_case and "-i" or nil
  flags[#flags + 1] = query.names_only and "-l" or "-C" .. (query.context or 0)
  return flags
end

---@param path? string absent if the record is no line of a file
---@param line string
---@param column? string|integer
---@param text string
---@return mcp.FoundLine?
local function found_line(path, line, column, text)
  if not path then
    return nil
  end
  local found = { path = path, line = tonumber(line), column = tonumber(column), text = text }
  if found.line == 1 and vim.startswith(text, BOM) then
    found.text, found.column = text:sub(#BOM + 1), found.column and math.max(1, found.column - #BOM)
  end
  return found
end

---@type mcp.SearchProgram
M.rg = {
  command = function(query, target)
    -- stylua: ignore
    local command = {
      "rg", "--no-config", "--no-messages", "--color=never", "--no-heading", "--with-filename", "--null", "--column",
      "--hidden", "--glob=!.git", "--no-ignore-dot", query.regex and "--crlf" or "--fixed-strings",
      query.ignore_case and "--ignore-case" or "--case-sensitive", target.name == "-" and "--text" or "--no-text",
      query.names_only and "--files-with-matches" or "--context=" .. (query.context or 0),
    }
    if not target.in_repository then
      vim.list_extend(command, { "--no-require-git", "--no-ignore-parent" })
    end
    for _, name in ipairs(query.names) do
      -- Unlike --glob, a type does not override the ignore rules.
      vim.list_extend(command, { "--type-add=wanted:" .. name, "--type=wanted" })
    end
    return vim.list_extend(command, { query.pattern and "--regexp=" .. query.pattern or "--files", "--", target.name })
  end,
  parse = function(record)
    local path, line, column, text = record:match("^(%Z+)%z(%d+):(%d+):(.*)")
    if not path then
      path, line, text = record:match("^(%Z+)%z(%d+)%-(.*)")
    end
    return found_line(path, line, column, text)
  end,
}

---@type mcp.SearchProgram
M.git = {
  command = function(query, target)
    -- Without the index, git searches submodules and nested repositories as any other folder.
    local command = vim.list_extend(vim.list_slice(process.GIT), { "grep", "--no-index", "--exclude-standard" })
    vim.list_extend(command, { "--no-full-name", "--no-color", query.pattern and "-I" or "-a", "-n", "--column", "-z" })
    vim.list_extend(vim.list_extend(command, grep_flags(query)), { "--" })
    for _, name in ipairs(query.names) do
      command[#command + 1] = ":(glob)**/" .. name
    end
    if target.in_repository then
      return command
    end
    return command, { GIT_CEILING_DIRECTORIES = vim.fs.dirname(target.folder) }
  end,
  parse = function(record)
    local path, line, column, text = record:match("^(%Z+)%z(%d+)%z(%d+)%z(.*)")
    if not path then
      path, line, text = record:match("^(%Z+)%z(%d+)%z(.*)")
    end
    return found_line(path, line, column, text)
  end,
}

---@type mcp.SearchProgram
M.grep = {
  notice = "Neither rg nor git is installed, so .gitignore is not applied, and node_modules and files that are not "
    .. "UTF-8 are left out.",
  command = function(query, target)
    local as_text = target.name == "-" or not query.pattern
    local command = { "grep", "-nHs", "--null", "--color=always", as_text and "-a" or "-I" }
    if target.name == "." then
      vim.list_extend(command, { "-r", "--devices=skip", "--exclude-dir=.git", "--exclude-dir=node_modules" })
    end
    for _, name in ipairs(query.names) do
      command[#command + 1] = "--include=" .. name
    end
    vim.list_extend(vim.list_extend(command, grep_flags(query)), { "--", target.name })
    -- grep gives no column, but it colours the match.
    return command, { GREP_COLORS = "mt=1:sl=:cx=:fn=:ln=:bn=:se=:ne", GREP_COLOR = "", GREP_OPTIONS = "" }
  end,
  parse = function(record)
    local path, line, kind, text = record:match("^(%Z+)%z(%d+)([:-])(.*)")
    local column
    if kind == ":" then
      column = text:find("\27[", 1, true) or 1
      -- No excerpt reaches further, and a bundle's one line can hold a million matches.
      text = text:sub(1, column - 1) .. text:sub(column, column + 5000):gsub("\27%[[%d;]*[mK]", "")
    end
    return found_line(path, line, column, text)
  end,
}

return M
