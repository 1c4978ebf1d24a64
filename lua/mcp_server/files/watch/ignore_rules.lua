-- Asks git which paths are ignored. Git only reads for this, and runs no hook or filter.
local async = require("mcp_server.call.async")
local check_ignore = require("mcp_server.files.check_ignore")
local disk = require("mcp_server.files.disk")
local process = require("mcp_server.call.process")

---The rules below one folder: the top of a watched tree, or of a repository nested in it.
---@class mcp.IgnoreRules
---@field top string
---@field private in_repository? boolean nil until the first question
---@field private tracked table<string, true> files that git tracks although a rule matches them, and their folders
local Rules = {}
Rules.__index = Rules

---Git reads .gitignore files only for a repository, so a folder without one is lent this empty one.
local EMPTY_REPOSITORY = vim.fn.tempname()

---@return string[] arguments for git
local function lend_repository()
  vim.fn.mkdir(EMPTY_REPOSITORY .. "/objects", "p")
  vim.fn.mkdir(EMPTY_REPOSITORY .. "/refs", "p")
  if not vim.uv.fs_stat(EMPTY_REPOSITORY .. "/HEAD") then
    disk.write(EMPTY_REPOSITORY .. "/HEAD", "ref: refs/heads/main\n", "w")
  end
  return { "--git-dir=" .. EMPTY_REPOSITORY, "--work-tree=." }
end

function Rules.clean_up()
  vim.fn.delete(EMPTY_REPOSITORY, "rf")
end

---@param top string
---@return mcp.IgnoreRules
function Rules.new(top)
  return setmetatable({ top = top, tracked = {} }, Rules)
end

---@async
---@private
---@param args string[]
---@return mcp.ProcessResult result without a code if git is missing, or the folder has just gone
function Rules:git(args)
  ---@async
  local ok, result = async.attempt(function()
    return process.git(args, { cwd = self.top })
  end)
  return ok and result or { stdout = "", stderr = "" }
end

---@async
---@private
function Rules:find_repository()
  -- A project that an outer repository ignores as a whole, as one for dotfiles does, is no part of it.
  self.in_repository = vim.uv.fs_lstat(self.top .. "/.git") ~= nil or self:git({ "check-ignore", "-q", "." }).code == 1
  if not self.in_repository then
    return
  end
  local listed = self:git({ "ls-files", "-z", "--cached", "--ignored", "--exclude-standard" })
  self.in_repository = listed.code == 0
  for name in listed.stdout:gmatch("%Z+") do
    while name and not self.tracked[name] do
      self.tracked[name] = true
      name = name:match("^(.*)/")
    end
  end
end

---@async
---@param paths string[] below `top`
---@return table<string, true> ignored
function Rules:ignored(paths)
  if self.in_repository == nil then
    self:find_repository()
  end
  local names = {}
  for index, path in ipairs(paths) do
    -- The leading `./` keeps git from reading a name that starts with a colon as a pattern.
    names[index] = "." .. path:sub(#self.top + 1)
    async.give_way()
  end
  local options, ignored = { cwd = self.top }, {}
  if not self.in_repository then
    options.flags = lend_repository()
  end
  for dotted in pairs((check_ignore.among(names, options))) do
    local name = dotted:sub(#"./" + 1)
    if not self.tracked[name] then
      ignored[self.top .. "/" .. name] = true
    end
  end
  return ignored
end

return Rules
