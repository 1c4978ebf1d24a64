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
  -- :echomsg shortens a line that would wrap, if nothing has scrolled, and keeps it whole in the history.
  local command = ("redraw | echohl %s | echomsg %s | echohl None"):format(
    HIGHLIGHTS[level] or "None",
    vim.fn.string(line)
  )
  require("mcp_server.user.silence").with_options({ shortmess = vim.o.shortmess:gsub("T", "") .. "T" }, {}, function()
    vim.api.nvim_command(command)
  end)
end

---@param level integer
---@return fun(text: string)
local function at(level)
  return function(text)
    local line = "mcp-server: " .. text:gsub("%s*\n%s*", " ")
    -- Inside an op, our own `:silent` would hide the message, so it is shown later. So is a long one, because
    -- Neovim does not shorten messages while a typed command runs.
    if coroutine.running() or vim.api.nvim_strwidth(line) > vim.v.echospace then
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
