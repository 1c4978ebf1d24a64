local readiness = require("mcp_server.editor.readiness")
local windows = require("mcp_server.editor.windows")

local api = vim.api

---@type table<string, mcp.Op>
local M = {}

M.execute_command = {
  needs = "execute",
  run = function(call, args)
    readiness.for_pause(call)
    call:begin()
    local win, buf = api.nvim_get_current_win(), api.nvim_get_current_buf()
    -- The agent may run in the current terminal, which `:edit` must not replace.
    local user = vim.bo.buftype == "terminal" and windows.find_user_window()
    local function execute()
      return vim.fn.execute(vim.split(args.command, "\n"))
    end
    local ok, output = pcall(function()
      return user and api.nvim_win_call(user, execute) or execute()
    end)
    local moved = api.nvim_get_current_win() ~= win or api.nvim_get_current_buf() ~= buf
    if moved and api.nvim_get_mode().mode:find("^[iR]") then
      api.nvim_feedkeys(vim.keycode("<C-\\><C-n>"), "n", false)
    end
    if not ok then
      error(output, 0)
    end
    return { output = output }
  end,
}

M.get_messages = {
  run = function()
    return { text = api.nvim_exec2("messages", { output = true }).output }
  end,
}

return M
