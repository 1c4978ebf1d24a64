-- When `git commit` ran in an agent's terminal, which can be long after the call that started it. git logs that itself.
-- GIT_REFLOG_ACTION would mark the commits too, but it breaks `git switch -`.
local M = {}

local TAIL_BYTES = 1024 * 1024

---@type string?
local path

---@return string path for GIT_TRACE2_EVENT
function M.path()
  path = path or vim.fn.tempname()
  return path
end

---@return string
local function read_tail()
  local file = path and io.open(path, "rb")
  if not file then
    return ""
  end
  file:seek("set", math.max(0, file:seek("end") - TAIL_BYTES))
  local tail = file:read(TAIL_BYTES)
  file:close()
  return tail or ""
end

---@return fun(time: integer): string[] commits_at the ids of the `git commit` processes that ran in an epoch second
function M.reader()
  local first, last, ids = {}, {}, {}
  for id, at, rest in read_tail():gmatch('"sid":"([^"]+)","thread":"main","time":"([^".]+)([^\n]*)') do
    first[id], last[id] = first[id] or at, at
    if rest:find('"name":"commit","hierarchy"', 1, true) then
      ids[#ids + 1] = id
    end
  end
  return function(time)
    local second = os.date("!%Y-%m-%dT%H:%M:%S", time)
    return vim.tbl_filter(function(id)
      return first[id] <= second and second <= last[id]
    end, ids)
  end
end

return M
