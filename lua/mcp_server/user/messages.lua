-- The message history. Before Neovim 0.12, `:messages` cannot be captured while a UI draws the messages itself:
-- the text goes to that UI, which shows it to the user.
local compat = require("mcp_server.compat")
local dismiss_prompts = require("mcp_server.call.dismiss_prompts")

local api = vim.api
local M = {}

-- What `:messages` would hold, and what plugins sent to vim.notify(). The output of commands is left out.
local NOICE_HISTORY = {
  any = {
    { error = true },
    { warning = true },
    { event = "notify" },
    { event = "lsp", kind = "message" },
    { event = "msg_show", kind = { "echomsg", "lua_print", "bufwrite", "undo" } },
  },
}

---@return string[]
local function from_noice()
  local messages = require("noice.message.manager").get(NOICE_HISTORY, { history = true, sort = true })
  return vim.tbl_map(function(message)
    return message:content()
  end, messages)
end

---Takes the history on its way to a GUI, which then does not get it.
---@return string[]
local function from_ui_event()
  local lines, namespace = {}, api.nvim_create_namespace("mcp_server.messages")
  vim.ui_attach(namespace, { ext_messages = true }, function(event, entries)
    if event ~= "msg_history_show" then
      return false
    end
    for index, entry in ipairs(entries) do
      lines[index] = table.concat(vim.tbl_map(function(chunk)
        return chunk[2]
      end, entry[2]))
    end
    return true
  end)
  dismiss_prompts.run_past_prompt("messages")
  vim.ui_detach(namespace)
  return lines
end

---@return string text oldest first
function M.history()
  local noice, uis = package.loaded["noice.config"], api.nvim_list_uis()
  local drawn_by_gui = #uis > 0 and vim.iter(uis):all(function(ui)
    return ui.ext_messages
  end)
  if drawn_by_gui and not compat.captures_ext_messages then
    return table.concat(from_ui_event(), "\n")
  elseif not drawn_by_gui and noice and noice.is_running() and noice.options.messages.enabled then
    return table.concat(from_noice(), "\n")
  end
  return api.nvim_exec2("messages", { output = true }).output
end

return M
