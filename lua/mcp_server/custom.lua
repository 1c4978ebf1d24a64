-- Tools that the user writes in Lua.
local M = {}

---@class mcp.CustomTool
---@field name string
---@field description string
---@field input_schema? table a JSON Schema of type "object"
---@field needs? "read"|"edit"|"save"|"execute" "execute" if absent
---@field run fun(args: table<string, any>): string|table|nil

---@class mcp.CustomToolListing
---@field name string
---@field description string
---@field schema string JSON
---@field needs string

---@type table<string, { tool: mcp.CustomTool, listing: mcp.CustomToolListing }>
local registered = {}

---@param ok any
---@param problem string
local function check(ok, problem)
  if not ok then
    error("register_tool: " .. problem, 0)
  end
end

---@param name string
---@return boolean
local function is_built_in(name)
  for _, path in ipairs(vim.api.nvim_get_runtime_file("lua/mcp_server/ops/*.lua", true)) do
    local family = vim.fs.basename(path):gsub("%.lua$", "")
    if require("mcp_server.ops." .. family)[name] then
      return true
    end
  end
  return false
end

---Registering a name again replaces the tool, so that a config can be sourced twice.
---@param tool mcp.CustomTool
function M.register(tool)
  check(type(tool) == "table", "pass a table with name, description and run")
  local name, schema, needs = tool.name, tool.input_schema or {}, tool.needs or "execute"
  check(
    type(name) == "string" and name:match("^%a[%w_-]*$") and #name <= 48,
    "name must be a letter, then up to 47 letters, digits, _ or -"
  )
  check(not is_built_in(name), ("%s is a built-in tool; choose another name"):format(name))
  check(type(tool.description) == "string" and tool.description ~= "", "description must be a string")
  check(type(tool.run) == "function", "run must be a function")
  check(vim.list_contains({ "read", "edit", "save", "execute" }, needs), "needs must be read, edit, save or execute")
  check(type(schema) == "table" and (schema.type or "object") == "object", 'input_schema must be of type "object"')
  local encodable, json = pcall(vim.json.encode, vim.tbl_extend("force", schema, { type = "object" }))
  check(encodable, "input_schema must hold only JSON values")
  registered[name] = {
    tool = { name = name, description = tool.description, needs = needs, run = tool.run },
    listing = { name = name, description = tool.description, schema = json, needs = needs },
  }
  require("mcp_server.settings").push()
end

---@param name string
---@return mcp.CustomTool?
function M.find(name)
  return registered[name] and registered[name].tool
end

---@return mcp.CustomToolListing[]
function M.listings()
  local listings = {}
  for _, entry in vim.spairs(registered) do
    listings[#listings + 1] = entry.listing
  end
  return listings
end

return M
