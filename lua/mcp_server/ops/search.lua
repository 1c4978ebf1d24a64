local search = require("mcp_server.search")
local text = require("mcp_server.text")

local M = {}

---@param items table[]
---@param args { offset?: integer, limit: integer }
---@return { items: table[], total: integer }
local function part(items, args)
  local offset = args.offset or 0
  return { items = text.slice(items, offset, math.min(#items, offset + args.limit)), total = #items }
end

---@async
---@param call mcp.Call
---@param args mcp.args.search
function M.search(call, args)
  return part(search.find(call, args), args)
end

---@async
---@param call mcp.Call
---@param args mcp.args.list_files
function M.list_files(call, args)
  return part(search.list(call, args), args)
end

return M
