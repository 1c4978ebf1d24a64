-- The editor events that ops depend on. They are watched only while a host is connected.
local disk = require("mcp_server.editor.disk")
local documents = require("mcp_server.editor.documents")
local project = require("mcp_server.editor.project")
local readiness = require("mcp_server.editor.readiness")
local selection = require("mcp_server.editor.selection")
local servers = require("mcp_server.editor.lsp.servers")
local windows = require("mcp_server.editor.windows")

local M = {}

local GROUP = "mcp_server.watch"
local keys = vim.api.nvim_create_namespace("mcp_server.keys")

---@param on_project_moved function
function M.start(on_project_moved)
  local group = vim.api.nvim_create_augroup(GROUP, {})
  ---@param events string|string[]
  ---@param callback fun(event: table)
  ---@param pattern? string
  local function on(events, callback, pattern)
    vim.api.nvim_create_autocmd(events, { group = group, pattern = pattern, callback = callback })
  end

  vim.on_key(readiness.on_key, keys)
  project.directory()
  selection.adopt_marks()
  windows.on_enter()
  on("DirChanged", function(event)
    project.on_dir_changed(event.match, event.file)
    if event.match == "global" then
      on_project_moved()
    end
  end)
  on("WinEnter", windows.on_enter)
  on("ModeChanged", selection.on_mode_changed, "[vV\22sS\19]*:*")
  on({ "BufReadPost", "BufNewFile", "BufWritePost" }, function(event)
    -- `:w other` fires BufWritePost too, and says nothing about the buffer's own file.
    if event.event ~= "BufWritePost" or event.match == vim.api.nvim_buf_get_name(event.buf) then
      disk.remember(event.buf)
    end
  end)
  on("BufReadPost", function(event)
    documents.on_loaded(event.buf)
  end)
  on({ "BufUnload", "BufFilePost" }, function(event)
    disk.forget(event.buf)
  end)
  servers.watch(on)
end

function M.stop()
  vim.on_key(nil, keys)
  vim.api.nvim_del_augroup_by_name(GROUP)
  disk.forget_all()
end

return M
