-- One-line messages to the user. None of them leaves a hit-enter prompt.
local M = {}

local HIGHLIGHTS = { [vim.log.levels.WARN] = "WarningMsg", [vim.log.levels.ERROR] = "ErrorMsg" }

---@param line string
---@param level integer
local function show(line, level)
  local replaced_by_plugin = not debug.getinfo(vim.notify, "S").source:find("%f[%w]vim/_")
  if replaced_by_plugin then
    return vim.notify(line, level)
  end
  local highlight, room = HIGHLIGHTS[level], vim.v.echospace
  vim.cmd.redraw()
  vim.api.nvim_echo({ { line, highlight } }, true, {})
  if vim.fn.strdisplaywidth(line) > room and #vim.api.nvim_list_uis() > 0 then
    -- The history has it whole. Redrawing takes down the prompt that it raised.
    vim.cmd.redraw()
    local hint = "… (:messages)"
    local start = vim.fn.matchstr(line, ("^.*\\%%<%dv"):format(math.max(2, room - vim.fn.strdisplaywidth(hint))))
    vim.api.nvim_echo({ { start .. hint, highlight } }, false, {})
  end
end

---@param level integer
---@return fun(text: string)
local function at(level)
  return function(text)
    local line = "mcp-server: " .. text:gsub("%s*\n%s*", " ")
    -- Outside any op, so that no `:silent` of ours swallows it.
    if coroutine.running() then
      vim.schedule(function()
        show(line, level)
      end)
    else
      show(line, level)
    end
  end
end

M.info = at(vim.log.levels.INFO)
M.warn = at(vim.log.levels.WARN)
M.error = at(vim.log.levels.ERROR)

return M
