-- Runs before the config in the headless Neovim that nvim-mcp-server owns. It is not a module.
local CHANNEL = 1
local MAX_ERROR_BYTES = 600

---The options that the command's flags set, without their prefix.
---@type table<string, any>
local imposed = vim.json.decode(vim.env.NVIM_MCP_EMBEDDED_OPTIONS)
vim.env.NVIM_MCP_EMBEDDED_OPTIONS, vim.env.NVIM_MCP_EMBEDDED_SCRIPT = nil, nil
vim.g.mcp_server_embedded = true

local directory = vim.fn.getcwd()
local group = vim.api.nvim_create_augroup("mcp_server.embedded", {})

local function impose()
  for name, value in pairs(imposed) do
    if not vim.deep_equal(vim.g["mcp_server_" .. name], value) then
      vim.g["mcp_server_" .. name] = value
    end
  end
end

-- The command presses <Esc> while it waits, so a key that is read this early has answered a question.
local asked = false
local keys = vim.on_key(function(_, typed)
  asked = asked or (typed ~= "" and (vim.v.vim_did_enter == 0 or vim.api.nvim_get_mode().mode ~= "n"))
end)

---@return string?
local function startup_error()
  local last = vim.split(vim.v.errmsg, "\n")[1]
  local messages = vim.fn.execute("messages")
  -- `:silent!` sets v:errmsg too, but leaves no message.
  local at = last ~= "" and messages:find(last, 1, true)
  if not at then
    return nil
  end
  local text = messages:sub(math.min(at, messages:find("Error") or at)):gsub("\n%s*stack traceback:.*", "")
  return (text:sub(1, MAX_ERROR_BYTES):gsub("%s+", " "))
end

---A config may leave nvim-lspconfig to lazy.nvim until a command or a key, which nobody types here.
local function load_lspconfig()
  local lazy = package.loaded.lazy
  for _, plugin in ipairs(type(lazy) == "table" and lazy.plugins and lazy.plugins() or {}) do
    if plugin.name == "nvim-lspconfig" then
      lazy.load({ plugins = { plugin.name } })
    end
  end
end

local function report()
  load_lspconfig()
  vim.on_key(nil, keys)
  if vim.fn.getcwd(-1, -1) ~= directory then
    pcall(vim.api.nvim_set_current_dir, directory)
  end
  impose()
  -- A setup() that runs later, as in a lazily loaded plugin, must not undo the flags.
  vim.api.nvim_create_autocmd("User", { group = group, pattern = "McpServerOptionSet", callback = impose })
  vim.cmd([[call dictwatcheradd(g:, 'mcp_server_*', {-> execute('doautocmd <nomodeline> User McpServerOptionSet')})]])
  vim.rpcnotify(CHANNEL, "mcp_server:started", { asked = asked, error = startup_error() })
end

-- This comes before vim.lsp's own, which ends the servers. Our Lua is there once the command has attached.
vim.api.nvim_create_autocmd("VimLeavePre", {
  group = group,
  callback = function()
    if package.loaded["mcp_server.server.cli_connections"] then
      require("mcp_server.terminal.processes").stop_children_on_leave()
    end
  end,
})

vim.api.nvim_create_autocmd("VimEnter", {
  group = group,
  once = true,
  callback = vim.schedule_wrap(function()
    -- No UI ever attaches, and configs wait for one before they set up language servers.
    local entered, problem = pcall(vim.api.nvim_exec_autocmds, "UIEnter", { modeline = false })
    if not entered then
      vim.api.nvim_echo({ { tostring(problem) } }, true, {})
      vim.v.errmsg = tostring(problem)
    end
    -- lazy.nvim schedules VeryLazy from UIEnter, and its plugins schedule once more.
    vim.schedule(vim.schedule_wrap(report))
  end),
})
