-- Searches the project as the editor sees it: the disk, with unsaved buffers in place of their files.
local async = require("mcp_server.call.async")
local errors = require("mcp_server.errors")
local globs = require("mcp_server.search.glob")
local paths = require("mcp_server.files.paths")
local permissions = require("mcp_server.permissions")
local process = require("mcp_server.call.process")
local programs = require("mcp_server.search.programs")
local project = require("mcp_server.files.project")
local resolver = require("mcp_server.buffer.resolver")
local runner = require("mcp_server.search.runner")
local snapshot = require("mcp_server.search.snapshot")
local text = require("mcp_server.text")

local api = vim.api
local M = {}

local MAX_PATTERN_BYTES = 10000
local MAX_TEXT_BYTES = 200

---@class mcp.SearchScope
---@field folder string where the program runs
---@field file? string the one file in it that is searched
---@field names string[]
---@field wanted fun(path: string): boolean whether the glob and the gate let this path through

---@param args table<string, any>
---@return mcp.SearchScope
local function scope_of(args)
  local root = args.path and resolver.path(args.path) or project.directory()
  local stat = vim.uv.fs_stat(root)
  if not stat and not paths.buffer_of(root) then
    errors.raise("NOT_FOUND", "%s does not exist. Give a folder or a file as path.", root)
  elseif stat and stat.type ~= "directory" and stat.type ~= "file" then
    errors.raise("INVALID_ARGUMENT", "%s is a %s. Give a folder or a regular file as path.", root, stat.type)
  end
  local glob, refusal = args.glob and globs.parse(args.glob), permissions.path_filter()
  local scope, prefix = { folder = root, names = glob and glob.names or {} }, root:gsub("/$", "") .. "/"
  if not stat or stat.type == "file" then
    scope.folder, scope.file = vim.fs.dirname(root), vim.fs.basename(root)
  elseif glob and glob.folder and not args.path and vim.fn.isdirectory(prefix .. glob.folder) == 1 then
    scope.folder = paths.absolute(glob.folder)
  end
  function scope.wanted(path)
    local matches = not glob or glob.matches(paths.relative(path)) or glob.matches(path:sub(#prefix + 1))
    return matches and not refusal(path)
  end
  return scope
end

---@param scope mcp.SearchScope
---@param relative string
---@return string
local function path_in(scope, relative)
  return (scope.folder == "/" and "" or scope.folder) .. "/" .. relative
end

---@async
---@param scope mcp.SearchScope
---@return mcp.SearchProgram
local function choose_program(scope)
  if vim.fn.executable("rg") == 1 then
    return programs.rg
  end
  -- Status 1 means a folder in a work tree that is not ignored. One that is ignored was asked for by name.
  if
    not scope.file
    and vim.fn.executable("git") == 1
    and process.git({ "check-ignore", "-q", "." }, { cwd = scope.folder }).code == 1
  then
    return programs.git
  end
  return programs.grep
end

---The text of the unsaved buffers in the scope as one stream, so that one process searches them all.
---@param call mcp.Call
---@param scope mcp.SearchScope
---@return { path: string, first: integer }[] parts
---@return string[] stream in pieces, as joining them would copy megabytes
---@return table<string, true> overridden the paths whose text on disk does not count
local function unsaved_in(call, scope)
  local parts, stream, overridden, first = {}, {}, {}, 1
  local root = paths.real(scope.file and path_in(scope, scope.file) or scope.folder)
  for _, info in ipairs(paths.unsaved_buffers()) do
    local real = paths.real(info.name)
    if api.nvim_buf_is_loaded(info.bufnr) and paths.inside_any(real, { root }) then
      local path = path_in(scope, scope.file or real:sub(root == "/" and 2 or #root + 2))
      overridden[path] = true
      if scope.wanted(path) and permissions.may_read(call, info.bufnr) then
        local pieces, count = snapshot.take(info.bufnr)
        -- One that was closed meanwhile leaves its file to count again.
        overridden[path] = pieces and true
        parts[#parts + 1] = pieces and { path = path, first = first }
        vim.list_extend(stream, pieces or {})
        first = first + count
      end
    end
  end
  return parts, stream, overridden
end

---@param line string
---@param column integer
---@return string text the line, or the part of a long one around the match
local function excerpt(line, column)
  line = line:gsub("\r$", "")
  if #line <= MAX_TEXT_BYTES then
    return line
  end
  local from = column <= #line and math.max(1, column - MAX_TEXT_BYTES / 4) or 1
  while from > 1 and text.continues_character(line:byte(from)) do
    from = from - 1
  end
  local part = text.truncate(line:sub(from, from + MAX_TEXT_BYTES), MAX_TEXT_BYTES)
  return (from > 1 and "…" or "") .. part .. (from + #part <= #line and "…" or "")
end

---Hands each match of a run to `take`, and gives way to the user every few milliseconds.
---@param call mcp.Call
---@param program mcp.SearchProgram
---@param run mcp.ProcessResult
---@param take fun(match: mcp.Match)
local function each_match(call, program, run, take)
  local from, count = 1, 0
  local stop = run.stdout:find("\n", from, true)
  while stop and count < runner.MAX_MATCHES do
    local path, line, column, content = program.parse(run.stdout:sub(from, stop - 1))
    if path then
      column = assert(tonumber(column))
      take({ path = path, line = assert(tonumber(line)), column = column, text = excerpt(assert(content), column) })
    end
    from, count = stop + 1, count + 1
    stop = run.stdout:find("\n", from, true)
    async.give_way()
  end
  if run.stopped then
    local limit = run.stopped == "time" and runner.MAX_S .. " s" or "its limit of matches"
    call:notice(("The search stopped at %s, so there may be more. Narrow pattern, path or glob."):format(limit))
  end
end

---@async
---@param scope mcp.SearchScope
---@param matches mcp.Match[]
---@return mcp.Match[] matches in files that git does not ignore
local function without_ignored(scope, matches)
  if not matches[1] or scope.file or vim.fn.executable("git") == 0 then
    return matches
  end
  local asked = { [scope.folder] = true }
  for _, match in ipairs(matches) do
    asked[match.path] = true
  end
  local stdin = table.concat(vim.tbl_keys(asked), "\0") .. "\0"
  local run = process.git({ "check-ignore", "-z", "--stdin" }, { cwd = scope.folder, stdin = stdin })
  local ignored = {}
  for path in run.stdout:gmatch("%Z+") do
    ignored[path] = true
  end
  return vim.tbl_filter(function(match)
    return ignored[scope.folder] or not ignored[match.path]
  end, matches)
end

---@async
---@param call mcp.Call
---@param args table<string, any>
---@return mcp.Match[] matches the first of each line, by path and line
function M.find(call, args)
  if args.pattern:find("[%z\n]") or #args.pattern > MAX_PATTERN_BYTES then
    errors.raise("INVALID_ARGUMENT", "pattern must be one line of at most %d bytes. Shorten it.", MAX_PATTERN_BYTES)
  end
  local scope = scope_of(args)
  local query = { pattern = args.pattern, regex = args.regex, names = scope.names }
  local program = choose_program(scope)
  local parts, stream, overridden = unsaved_in(call, scope)
  local in_buffers = program == programs.git and programs.grep or program
  if (parts[1] or program == programs.grep) and in_buffers == programs.grep and vim.fn.executable("grep") == 0 then
    errors.raise("EDITOR_ERROR", "Neither rg nor grep is on Neovim's PATH. Ask the user to install ripgrep.")
  end
  local matches = {}
  if parts[1] then
    local anywhere, part = { pattern = args.pattern, regex = args.regex, names = {} }, 1
    local run = runner.search(call, in_buffers, anywhere, { cwd = "/", target = "-", stdin = stream })
    each_match(call, in_buffers, run, function(match)
      while parts[part + 1] and parts[part + 1].first <= match.line do
        part = part + 1
      end
      match.path, match.line = parts[part].path, match.line - parts[part].first + 1
      matches[#matches + 1] = match
    end)
    matches = without_ignored(scope, matches)
  end
  if not (scope.file and next(overridden)) and vim.fn.isdirectory(scope.folder) == 1 then
    local run =
      runner.search(call, program, query, { cwd = scope.folder, target = scope.file and "./" .. scope.file or "." })
    local shown = {}
    each_match(call, program, run, function(match)
      local path = path_in(scope, (match.path:gsub("^%./", "")))
      if shown[path] == nil then
        -- A name with a newline arrives in pieces, which name no file.
        shown[path] = not overridden[path] and scope.wanted(path) and vim.uv.fs_access(path, "R") == true
      end
      match.path = path
      matches[#matches + 1] = shown[path] and match or nil
    end)
  end
  table.sort(matches, function(a, b)
    return a.path < b.path or (a.path == b.path and a.line < b.line)
  end)
  return matches
end

return M
