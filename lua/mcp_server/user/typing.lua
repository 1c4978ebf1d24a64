-- Whether the user is in the middle of something that a call would disturb, and waiting for them.
local selection = require("mcp_server.user.selection")

local M = {}

local TYPING_MS = 1000

local last_key = -math.huge

---@param typed? string empty for keys that a mapping or `:normal` produced
function M.on_key(typed)
  if typed ~= "" then
    last_key = vim.uv.hrtime() / 1e6
  end
end

---@return string
local function mode()
  return vim.api.nvim_get_mode().mode
end

---@return string?
local function half_done()
  if mode():find("^no") then
    return "The user is in the middle of an operator"
  elseif mode():find("^r") then
    return "Neovim is waiting for the user to answer a question"
  elseif vim.fn.state("x") ~= "" then
    return "Neovim is running an autocommand"
  end
  -- A text lock is checked before the buffer number is, so this changes nothing either way.
  local _, problem = pcall(vim.api.nvim_buf_set_lines, -1, 0, 0, false, {})
  if tostring(problem):find("E565", 1, true) then
    return "Neovim is waiting for the user to finish a mapping"
  end
end

---@return string?
local function windows_locked()
  if vim.fn.getcmdwintype() ~= "" then
    return "The user has the command-line window open"
  elseif mode():find("^c") then
    return "The user is typing a command"
  end
  return half_done()
end

---@return string?
local function typing()
  return windows_locked() or (vim.uv.hrtime() / 1e6 - last_key < TYPING_MS and "The user is typing" or nil)
end

---A command line, completion and a block insert remember line numbers, and would act on the wrong lines if those
---moved.
---@param buf integer
---@return string?
function M.holds_positions(buf)
  if buf ~= vim.api.nvim_get_current_buf() or not mode():find("^[iRc]") then
    return nil
  elseif mode():find("^c") then
    return "The user is typing a command or a search in that buffer"
  elseif vim.fn.state("a") ~= "" then
    return "The user is completing a word in that buffer"
  elseif vim.fn.state("o") ~= "" and vim.fn.visualmode() == "\22" and vim.fn.line("'<") == vim.fn.line(".") then
    return "The user is inserting into a block in that buffer"
  end
end

---Waits until buffers can be changed, loaded or saved. The user may be typing.
---@param call mcp.Call
function M.for_text(call)
  call:wait_while(half_done)
end

---As `for_text`, for work that moves a buffer's lines.
---@param call mcp.Call
---@param buf integer
function M.for_lines(call, buf)
  call:wait_while(function()
    return half_done() or M.holds_positions(buf)
  end)
end

---Waits until buffers can be renamed or closed. The user may be typing.
---@param call mcp.Call
function M.for_buffers(call)
  call:wait_while(windows_locked)
end

---Waits until the user has paused, and leaves their mode as it is.
---@param call mcp.Call
function M.for_pause(call)
  call:wait_while(typing)
end

---Waits until the user has paused, then brings the editor to normal mode.
---@param call mcp.Call
function M.for_focus(call)
  call:wait_while(typing)
  call:begin()
  local asked = false
  call:wait_while(function()
    if mode() == "n" or mode() == "nt" then
      return typing()
    elseif not asked then
      asked = true
      vim.api.nvim_feedkeys(vim.keycode("<C-\\><C-n>"), "n", false)
    end
    return "Neovim did not return to normal mode"
  end)
end

---Waits until windows can be opened or closed.
---@param call mcp.Call
---@param focus boolean whether the user will end up in another window or buffer
function M.for_windows(call, focus)
  if not focus then
    M.for_buffers(call)
  end
  -- Even a short visit to another window ends a selection.
  if focus or selection.is_active() then
    M.for_focus(call)
  end
  call:begin()
end

return M
