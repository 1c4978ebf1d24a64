-- Keeps this editor's own writes out of the agents' changes, and an agent's write ahead of the buffer that reads it.
local events = require("mcp_server.events")
local paths = require("mcp_server.files.paths")
local writes = require("mcp_server.turns.writes")

local api = vim.api
local M = {}

local GROUP = "mcp_server.turns"

---How often each buffer had been written at the last look. Autosave plugins write without autocommands.
---@type table<integer, integer>
local save_counts = {}

---@param buf integer
---@return boolean whether it was written since the last look
local function count_saves(buf)
  local before = save_counts[buf]
  save_counts[buf] = vim.fn.undotree(buf).save_last
  return save_counts[buf] > (before or 0)
end

---@param path string
---@return boolean whether it is a swap or undo file, which Neovim may keep beside the file itself
local function is_neovims_own(path)
  return path:find("/%.[^/]+%.sw[a-p]$") ~= nil or path:find("/%.[^/]+%.un~$") ~= nil
end

---Call this before taking a write for another program's.
---@param snapshot mcp.Snapshot
---@param path string
function M.check(snapshot, path)
  local buf = paths.loaded_buffer(path)
  if buf and count_saves(buf) then
    snapshot:on_saved(path)
  elseif is_neovims_own(path) then
    snapshot.written[path] = nil
  end
end

---@param snapshot mcp.Snapshot
---@return function stop
function M.follow(snapshot)
  ---@param name string
  ---@param action fun(path: string)
  local function in_project(name, action)
    local path = name ~= "" and not paths.has_scheme(name) and paths.real(name)
    if path and paths.inside_any(path, { snapshot.root }) then
      action(path)
    end
  end
  ---@param name string
  local function before_use(name)
    in_project(name, function(path)
      M.check(snapshot, path)
      -- A file that is gone cannot be read. It may yet come back, or turn out to have been moved.
      if vim.uv.fs_lstat(path) then
        writes.record_early(snapshot, path)
      end
    end)
  end
  ---@param name string
  local function after_write(name)
    in_project(name, function(path)
      snapshot:on_saved(path)
    end)
  end

  for _, buf in ipairs(vim.tbl_filter(api.nvim_buf_is_loaded, api.nvim_list_bufs())) do
    count_saves(buf)
  end
  local group = api.nvim_create_augroup(GROUP, {})
  ---@param names string[]
  ---@param callback fun(event: { buf: integer, match: string })
  local function on(names, callback)
    api.nvim_create_autocmd(names, { group = group, callback = callback })
  end
  on({ "BufReadPre", "BufWritePre", "FileWritePre", "FileAppendPre" }, function(event)
    before_use(event.match)
  end)
  on({ "BufReadPost" }, function(event)
    count_saves(event.buf)
  end)
  on({ "BufWritePost", "FileWritePost", "FileAppendPost" }, function(event)
    count_saves(event.buf)
    after_write(event.match)
    if vim.o.backup then
      after_write(event.match .. vim.o.backupext)
    end
  end)
  on({ "BufWipeout" }, function(event)
    save_counts[event.buf] = nil
  end)
  local stop_reloads = events.on("before_reload", function(buf)
    before_use(api.nvim_buf_get_name(buf))
  end)
  local stop_writes = events.on("wrote_file", after_write)
  -- A merge raises the count of writes without one.
  local stop_merges = events.on("accepted_file", count_saves)
  return function()
    stop_merges()
    api.nvim_del_augroup_by_name(GROUP)
    stop_reloads()
    stop_writes()
    save_counts = {}
  end
end

return M
