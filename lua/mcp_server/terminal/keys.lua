-- Keys in Vim's notation, as the bytes that a terminal sends for them.
local errors = require("mcp_server.errors")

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

return M
