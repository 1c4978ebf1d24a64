-- Prints the option records as help text.
vim.opt.runtimepath:prepend(".")

local WIDTH = 78

---@param text string
---@return string
local function paragraph(text)
  local lines = { "   " }
  for word in text:gmatch("%S+") do
    if #lines[#lines] + 1 + #word > WIDTH then
      lines[#lines + 1] = "   "
    end
    lines[#lines] = lines[#lines] .. " " .. word
  end
  return table.concat(lines, "\n") .. "\n"
end

for _, option in ipairs(require("mcp_server.config").options) do
  local name = "g:mcp_server_" .. option.name
  local default = option.default_text or (option.default == nil and "none" or vim.inspect(option.default))
  io.write(name, ("%" .. WIDTH - #name .. "s\n"):format("*" .. name .. "*"))
  io.write(paragraph(option.description), paragraph("Default: " .. default), "\n")
end
