-- A small MCP client for :checkhealth. It blocks the user, but lets the editor answer the server meanwhile.
local config = require("mcp_server.config")

local M = {}

---@param url string
---@param body string
---@param timeout_ms integer
---@return string? response with its head
---@return string? problem
local function post(url, body, timeout_ms)
  local authority, address, port = url:match("^http://(%[?(.-)%]?:(%d+))/")
  local token = config.read("token")
  -- In HTTP/1.0 the answer is not chunked, and ends when the connection does.
  local request = table.concat({
    "POST /mcp HTTP/1.0\r\nHost: " .. authority,
    "Content-Type: application/json\r\nAccept: application/json\r\nMcp-Session-Id: checkhealth~",
    ("%sContent-Length: %d\r\n"):format(token and ("Authorization: Bearer %s\r\n"):format(token) or "", #body),
    body,
  }, "\r\n")
  local socket, received, ended, problem = assert(vim.uv.new_tcp()), {}, false, nil
  local function on_data(failure, data)
    received[#received + 1] = data
    ended, problem = data == nil, failure
  end
  local connecting, refusal = socket:connect(address, assert(tonumber(port)), function(failure)
    if failure then
      return on_data(failure)
    end
    socket:read_start(on_data)
    socket:write(request)
  end)
  if not connecting then
    on_data(refusal)
  end
  vim.wait(timeout_ms, function()
    return ended
  end, 1)
  socket:close()
  if problem or not ended then
    return nil, problem or ("no answer in %d s"):format(timeout_ms / 1000)
  end
  return table.concat(received)
end

---@class mcp.HealthAnswer
---@field text string
---@field notices { cause: string, userActions: string[] }[]
---@field code? mcp.ErrorCode if the call failed

---@param url string
---@param tool string
---@param args table
---@param timeout_ms integer
---@return mcp.HealthAnswer?
---@return string? problem why the call got no result
function M.call(url, tool, args, timeout_ms)
  local message = { jsonrpc = "2.0", id = 1, method = "tools/call", params = { name = tool, arguments = args } }
  local response, problem = post(url, vim.json.encode(message), timeout_ms)
  if not response then
    return nil, problem
  end
  local parsed, reply = pcall(vim.json.decode, response:match("\r\n\r\n(.*)") or "")
  if not parsed or type(reply) ~= "table" then
    return nil, "the answer is not JSON"
  elseif not reply.result then
    return nil, vim.tbl_get(reply, "error", "message") or "the answer has no result"
  end
  local fields = vim.tbl_get(reply.result, "_meta", "mcp-server.nvim/fields") or {}
  return { text = reply.result.content[1].text, notices = fields.notices or {}, code = fields.code }
end

return M
