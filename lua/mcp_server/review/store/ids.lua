-- Change and note numbers that no editor of this user has given before. An editor reserves a block of them by
-- creating a file named after the block's last number, which only one editor can succeed at.
local disk = require("mcp_server.files.disk")
local folder = require("mcp_server.review.store.folder")

local uv = vim.uv
local M = {}

local BLOCK = 20
local KEPT_BLOCKS = 8

---@param place string
---@param newest integer
---@return integer first number of the new block
local function reserve(place, newest)
  disk.make_private_folder(place)
  while true do
    local taken = vim.iter(folder.list(place)):map(tonumber):totable()
    local highest = math.max(newest, unpack(taken))
    local file, problem, code = uv.fs_open(("%s/%d"):format(place, highest + BLOCK), "wx", disk.PRIVATE_FILE)
    if file then
      uv.fs_close(file)
      for _, number in ipairs(taken) do
        if number < highest - KEPT_BLOCKS * BLOCK then
          uv.fs_unlink(("%s/%d"):format(place, number))
        end
      end
      return highest + 1
    end
    assert(code == "EEXIST", problem)
  end
end

---@param name string of the folder in which its blocks are reserved
---@return fun(newest: integer): integer next takes the highest number that this editor knows of
function M.counter(name)
  local last_reserved = 0
  return function(newest)
    if newest < last_reserved or not folder.is_enabled() then
      return newest + 1
    end
    -- A store that cannot be written must not fail an edit. The user hears of it when the change is stored.
    local ok, first = pcall(reserve, folder.path(name), newest)
    if not ok then
      return newest + 1
    end
    last_reserved = first + BLOCK - 1
    return first
  end
end

return M
