-- One-line messages to the user. None of them leaves a hit-enter prompt.
local M = {}

local HIGHLIGHTS = { [vim.log.levels.WARN] = "WarningMsg", [vim.log.levels.ERROR] = "ErrorMsg" }

---@return boolean whether Neovim draws messages itself, and has no line for them
local function has_no_message_line()
  return vim.o.cmdheight == 0
    and not vim.iter(vim.api.nvim_list_uis()):any(function(ui)
      return ui.ext_messages
    end)
end

---Without a message line, Neovim shortens nothing. So the history gets the line in pieces, and its start is shown.
---@param line string
---@return string command
local function echo_in_pieces(line)
  local within_width, rest, commands = ("%%.%dS"):format(math.max(vim.v.echospace - 1, 1)), line, {}
  repeat
    local piece = vim.fn.printf(within_width, rest)
    rest = rest:sub(#piece + 1)
    commands[#commands + 1] = ("echomsg %s | redraw | "):format(vim.fn.string(piece))
  until rest == "" or piece == ""
  return table.concat(commands) .. "echo " .. vim.fn.string(vim.fn.printf(within_width, line) .. "…")
end

---@param line string
---@param level integer
local function show(line, level)
  local replaced_by_plugin = not debug.getinfo(vim.notify, "S").source:find("%f[%w]vim/_")
  if replaced_by_plugin then
    return vim.notify(line, level)
  end
  -- :echomsg shortens a line that would wrap, if nothing has scrolled, and keeps it whole in the history.
  local echo = "echomsg " .. vim.fn.string(line)
  if vim.api.nvim_strwidth(line) > vim.v.echospace and has_no_message_line() then
    echo = echo_in_pieces(line)
  end
  local command = ("redraw | echohl %s | %s | echohl None"):format(HIGHLIGHTS[level] or "None", echo)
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
