-- What the user has rejected or undone, kept until its agent's next result for that buffer.
local documents = require("mcp_server.review.documents")

local M = {}

local MAX_NOTICES = 20

---@param document mcp.Document
---@param session string
---@param notice string
function M.add(document, session, notice)
  local notices = document.rejections[session] or {}
  document.rejections[session] = notices
  notices[math.min(#notices + 1, MAX_NOTICES)] = notice
end

---@param call mcp.Call
---@param buf integer
function M.tell(call, buf)
  local document = documents.find(buf)
  if document and document.rejections[call.session] then
    for _, notice in ipairs(document.rejections[call.session]) do
      call:notice(notice)
    end
    document.rejections[call.session] = nil
  end
end

return M
