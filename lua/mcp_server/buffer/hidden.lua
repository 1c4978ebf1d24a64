-- Files loaded for an agent: unseen, unlisted and without a swap file, until they are changed or shown.
local errors = require("mcp_server.errors")
local in_flight = require("mcp_server.call.in_flight")
local notify = require("mcp_server.user.notify")
local paths = require("mcp_server.files.paths")
local reload = require("mcp_server.buffer.reload")
local silence = require("mcp_server.user.silence")
local window_options = require("mcp_server.buffer.window_options")

local api = vim.api
local M = {}

local MAX_BORROWED = 100
-- A call in flight may still be working with a buffer that was used this recently.
local IN_USE_MS = 60000
local MAX_BORROWED_IN_USE = 1000
local SWEEP_AGAIN_MS = 500

---@type table<integer, { used: number, swapfile: boolean }>
local borrowed = {}
local group = api.nvim_create_augroup("mcp_server.loading", {})

---Makes a buffer the user's own: listed, with a swap file, and never unloaded by us.
---@param buf integer
function M.adopt(buf)
  local loan = borrowed[buf]
  if not loan then
    return
  end
  borrowed[buf] = nil
  pcall(silence.run, function()
    vim.bo[buf].buflisted = true
    vim.bo[buf].swapfile = loan.swapfile
  end)
  -- A swap file not named .swp means that another exists. Neovim's question about it was silenced, so warn.
  if vim.fn.swapname(buf):find("[^p]$") then
    local name = paths.relative(api.nvim_buf_get_name(buf))
    vim.schedule(function()
      notify.warn(("%s has a swap file from another or a crashed Neovim; see :help :recover"):format(name))
    end)
  end
end

api.nvim_create_autocmd({ "BufEnter", "BufModifiedSet" }, {
  group = group,
  callback = function(event)
    -- Loading and reloading enter a buffer too, in a window that nobody sees.
    if borrowed[event.buf] and vim.fn.win_gettype() == "" and not vim.wo.diff or vim.bo[event.buf].modified then
      M.adopt(event.buf)
    end
  end,
})
api.nvim_create_autocmd("BufWipeout", {
  group = group,
  callback = function(event)
    borrowed[event.buf] = nil
  end,
})

---@param buf integer
function M.touch(buf)
  if borrowed[buf] then
    borrowed[buf].used = vim.uv.now()
  end
end

---@return boolean? later whether to try again, because a running call may be using the oldest
local function unload_oldest()
  local idle = vim.tbl_filter(function(buf)
    return not vim.bo[buf].modified and #vim.fn.win_findbuf(buf) == 0
  end, vim.tbl_keys(borrowed))
  table.sort(idle, function(a, b)
    return borrowed[a].used < borrowed[b].used or (borrowed[a].used == borrowed[b].used and a < b)
  end)
  local busy = in_flight.any()
  for index = 1, #idle - MAX_BORROWED do
    local buf = idle[index]
    local loan = borrowed[buf]
    if not loan or (busy and vim.uv.now() - loan.used < IN_USE_MS and #idle - index < MAX_BORROWED_IN_USE) then
      return true
    end
    borrowed[buf] = nil
    -- Wiping would drop the buffer from the user's quickfix and jump lists.
    pcall(silence.run, function()
      vim.cmd.bunload({ count = buf })
      vim.bo[buf].swapfile = loan.swapfile
    end)
  end
end

local sweep_planned = false

local function sweep()
  sweep_planned = vim.tbl_count(borrowed) > MAX_BORROWED and unload_oldest() == true
  if sweep_planned then
    vim.defer_fn(sweep, SWEEP_AGAIN_MS)
  end
end

---@param path string absolute, and already through the gate
---@return integer buf
function M.load(path)
  local buf = vim.fn.bufadd(path)
  borrowed[buf] = { used = vim.uv.now(), swapfile = vim.go.swapfile }
  local ok, problem = pcall(silence.regardless, function()
    vim.bo[buf].swapfile = false
    window_options.load_unseen(buf)
  end)
  -- An error in one of the user's autocommands does not make the text any less readable.
  if not api.nvim_buf_is_loaded(buf) then
    errors.raise(
      "EDITOR_ERROR",
      "Neovim could not load %s: %s",
      path,
      ok and "no reason given" or errors.describe(problem)
    )
  end
  reload.remember(buf)
  if not sweep_planned then
    sweep_planned = true
    vim.schedule(sweep)
  end
  return buf
end

return M
