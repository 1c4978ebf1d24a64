-- The source files under some folders and when each was written, gathered without holding the editor up.
local M = {}

local MAX_ENTRIES = 20000
local MAX_OPEN_FOLDERS = 4
local SKIPPED = { node_modules = true, __pycache__ = true }
-- A virtual environment, and a build's output.
local NOT_SOURCE = { ["pyvenv.cfg"] = true, ["CACHEDIR.TAG"] = true }

---@alias mcp.Listing table<string, number> by path, the epoch milliseconds of the last change

---@param path string
---@return string
function M.extension(path)
  return path:match("%.([^./]+)$") or ""
end

---Unlike mtime, ctime also moves when an older file is put in this one's place.
---@param stat? uv.fs_stat.result
---@return number?
function M.changed_at(stat)
  return stat and stat.ctime.sec * 1000 + stat.ctime.nsec / 1e6
end

---@param scan? uv.uv_fs_t
---@return table<string, string> types by name; empty for a folder that holds no sources
---@return integer count
local function entries_of(scan)
  local types, count = {}, 0
  while scan do
    local name, type = vim.uv.fs_scandir_next(scan)
    if not name then
      break
    elseif NOT_SOURCE[name] then
      return {}, 0
    end
    count = count + 1
    types[name] = name:sub(1, 1) ~= "." and not SKIPPED[name] and (type or "unknown") or nil
  end
  return types, count
end

---@param roots string[]
---@param extensions table<string, true>
---@param dated boolean false is much faster, and gives every file the time 0
---@param on_done fun(listing?: mcp.Listing) gets nothing if there are too many files
function M.gather(roots, extensions, dated, on_done)
  local folders, listing, open, seen = vim.list_slice(roots), {}, 0, 0
  local advance

  ---@param folder string
  local function visit(folder)
    local waiting = 1
    local function leave()
      waiting = waiting - 1
      if waiting == 0 then
        open = open - 1
        advance()
      end
    end
    vim.uv.fs_scandir(folder, function(_, scan)
      local types, count = entries_of(scan)
      seen = seen + count
      for name, type in pairs(seen <= MAX_ENTRIES and types or {}) do
        local path = folder .. "/" .. name
        local is_source = type ~= "directory" and extensions[M.extension(name)]
        if is_source and not dated then
          listing[path] = 0
        elseif is_source then
          waiting = waiting + 1
          vim.uv.fs_stat(path, function(_, stat)
            listing[path] = M.changed_at(stat)
            leave()
          end)
        elseif type == "directory" or type == "unknown" then
          folders[#folders + 1] = path
        end
      end
      leave()
    end)
  end

  function advance()
    while #folders > 0 and open < MAX_OPEN_FOLDERS and seen <= MAX_ENTRIES do
      open = open + 1
      visit(table.remove(folders))
    end
    if open == 0 then
      vim.schedule(function()
        on_done(seen <= MAX_ENTRIES and listing or nil)
      end)
    end
  end
  advance()
end

return M
