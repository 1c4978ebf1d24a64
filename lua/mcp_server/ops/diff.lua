local diff = require("mcp_server.ui.diff")
local disk = require("mcp_server.files.disk")
local errors = require("mcp_server.errors")
local git = require("mcp_server.git")
local resolver = require("mcp_server.buffer.resolver")
local typing = require("mcp_server.user.typing")

local api = vim.api

local M = {}

local MAX_SIDE_BYTES = 5 * 1024 * 1024

---@param bytes integer
---@param name string
local function check_size(bytes, name)
  if bytes > MAX_SIDE_BYTES then
    errors.raise("TOO_LARGE", "%s has %d bytes, and a diff takes 5 MiB a side. Show a part of it.", name, bytes)
  end
end

---@param call mcp.Call
---@param args mcp.args.show_diff
---@param letter "a"|"b"
---@return mcp.DiffSide
local function side_of(call, args, letter)
  local content, file = args["content_" .. letter], args["file_" .. letter]
  if (content == nil) == (file == nil) then
    errors.raise("INVALID_ARGUMENT", "Give either content_%s or file_%s.", letter, letter)
  elseif content then
    check_size(#content, "content_" .. letter)
    return {
      label = args["label_" .. letter] or letter,
      lines = (disk.decode(content)),
      filetype = args["filetype_" .. letter],
    }
  end
  local path = resolver.path(file)
  check_size((vim.uv.fs_stat(path) or { size = 0 }).size, path)
  local buf = resolver.file(call, path)
  check_size(api.nvim_buf_get_offset(buf, api.nvim_buf_line_count(buf)) - 1, path)
  return { buf = buf, label = args["label_" .. letter] or file }
end

---@async
---@param call mcp.Call
---@param args mcp.args.show_diff
function M.show_diff(call, args)
  local a, b = side_of(call, args, "a"), side_of(call, args, "b")
  diff.show(a, b, typing.for_windows(call, args.focus))
  return { a = a.label, b = b.label }
end

---@param ref string
---@return mcp.GitSide
local function git_side(ref)
  return ref == "" and { kind = "disk", ref = git.WORKING_TREE } or { kind = "commit", ref = ref }
end

---@param side mcp.GitSide
---@return mcp.DiffSide
local function shown(side)
  local lines = disk.decode(side.content or "")
  return {
    label = ("%s@%s%s"):format(side.name, side.ref, side.content and "" or " (missing)"),
    lines = lines,
    source = side.path,
    filetype = select(2, pcall(vim.filetype.match, { filename = side.path, contents = vim.list_slice(lines, 1, 200) })),
  }
end

---@async
---@param call mcp.Call
---@param args mcp.args.show_git_diff
function M.show_git_diff(call, args)
  local ref_a, ref_b = args.ref_a or "HEAD", args.ref_b or ""
  if args.staged and (args.ref_a or ref_b ~= "") then
    errors.raise("INVALID_ARGUMENT", "staged compares HEAD with the index. Give it without ref_a and ref_b.")
  end
  local a, b = git_side(ref_a), args.staged and { kind = "index", ref = git.INDEX } or git_side(ref_b)
  git.read_sides(call, resolver.path(args.path), a, b, MAX_SIDE_BYTES)
  local buf = b.kind == "disk" and require("mcp_server.files.paths").buffer_of(b.path)
  if buf and vim.bo[buf].modified then
    call:notice("The buffer has unsaved changes, which the diff does not show.")
  end
  local left, right = shown(a), shown(b)
  diff.show(left, right, typing.for_windows(call, args.focus))
  return { a = left.label, b = right.label }
end

return M
