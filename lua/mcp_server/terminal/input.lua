-- What an agent types in a terminal: text, and keys in Vim's notation.
local errors = require("mcp_server.errors")
local silence = require("mcp_server.user.silence")
local split = require("mcp_server.text").split

local api = vim.api
local M = {}

-- stylua: ignore
local SEQUENCES = {
  up = "\27[A", down = "\27[B", right = "\27[C", left = "\27[D", home = "\27[H", ["end"] = "\27[F",
  pageup = "\27[5~", pagedown = "\27[6~", del = "\27[3~", bs = "\127", ["s-tab"] = "\27[Z",
}

---@param name string what stands between < and >
---@return string
local function bytes_of(name)
  local with_alt = name:match("^[MmAa]%-(.)$")
  local bytes = SEQUENCES[name:lower()] or with_alt and "\27" .. with_alt or vim.keycode("<" .. name .. ">")
  if #bytes > 1 and bytes:byte() ~= 27 then
    errors.raise(
      "INVALID_ARGUMENT",
      "<%s> cannot be sent. Use <C-x>, <M-x>, <CR>, <Esc>, <Tab>, <S-Tab>, <BS>, <Del>, <Space>, <lt>, an arrow "
        .. "such as <Up>, <Home>, <End>, <PageUp> or <PageDown>.",
      name
    )
  end
  return bytes
end

---@param keys string such as "<C-c>" or "q<CR>"
---@return string
function M.encode(keys)
  return (keys:gsub("<([^<>%s]+)>", bytes_of))
end

---A shell takes a typed tab for completion. A tab at the very end is meant so, and control characters are meant as keys.
---@param text string
---@return boolean
function M.needs_paste(text)
  return text:find("\t%s*%S") ~= nil and not text:find("[\1-\8\11\12\14-\31\127]")
end

---@param terminal mcp.Terminal
---@param text string
---@param keys string from `encode`, sent after the text
function M.send(terminal, text, keys)
  if M.needs_paste(text) then
    -- A newline at the end is typed, since within a paste it would not start the command.
    local pasted, rest = text:match("^(.*%S)(%s*)$")
    -- Neovim brackets a paste only for a program that has asked for that.
    silence.with_options({ termpastefilter = "" }, {}, function()
      api.nvim_buf_call(terminal.buf, function()
        api.nvim_put(split((pasted:gsub("\r\n", "\n"))), "c", false, false)
      end)
    end)
    text = rest
  end
  api.nvim_chan_send(terminal.channel, text .. keys)
end

return M
