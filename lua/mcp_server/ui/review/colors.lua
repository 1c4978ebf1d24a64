-- The review's highlight groups. Each is a default, so a colour scheme or the user can set their own.
local api = vim.api
local M = {}

---@param name string
---@return vim.api.keyset.get_hl_info
local function resolved(name)
  return api.nvim_get_hl(0, { name = name, link = false })
end

---@param color integer
---@param background integer
---@param share number of `color`, from 0 to 1
---@return integer
local function blend(color, background, share)
  local mixed = 0
  for _, unit in ipairs({ 0x10000, 0x100, 1 }) do
    local own, other = math.floor(color / unit) % 256, math.floor(background / unit) % 256
    mixed = mixed + math.floor(own * share + other * (1 - share)) * unit
  end
  return mixed
end

function M.define()
  local background = resolved("Normal").bg or (vim.o.background == "dark" and 0x000000 or 0xffffff)
  local red, green = resolved("Removed").fg or 0xff5050, resolved("Added").fg or 0x50ff50
  -- Many schemes give DiffDelete only a text colour, which the old lines' syntax colours would hide.
  local old_line = resolved("DiffDelete").bg or blend(0xff3030, background, 0.2)
  local underline = { bold = true, underline = true }
  for name, definition in pairs({
    McpServerAdd = { link = "DiffAdd" },
    McpServerDelete = { link = "DiffDelete" },
    McpServerLabel = { link = "DiffChange" },
    McpServerSign = { link = "Changed" },
    McpServerNote = { link = "Normal" },
    McpServerNoteAgent = { link = "DiagnosticInfo" },
    McpServerNoteUser = { link = "DiagnosticWarn" },
    McpServerNoteState = { link = "Comment" },
    McpServerNoteSign = { link = "DiagnosticInfo" },
    McpServerDeleteLine = { bg = old_line },
    McpServerAddText = { bg = blend(green, resolved("DiffAdd").bg or background, 0.25), bold = true, cterm = underline },
    McpServerDeleteText = { bg = blend(red, old_line, 0.3), bold = true, cterm = underline },
  }) do
    definition.default = true
    api.nvim_set_hl(0, name, definition)
  end
end

return M
