-- Reads what `git cat-file --batch` prints.
local M = {}

---@param output string
---@return (string|false)[] bytes of each object in the order asked, or false where there is none
function M.parse(output)
  local objects, at = {}, 1
  while at <= #output do
    local stop = assert(output:find("\n", at, true))
    local size = tonumber(output:sub(at, stop):match("^%x+ %a+ (%d+)\n$"))
    if size then
      objects[#objects + 1], at = output:sub(stop + 1, stop + size), stop + size + 2
    else
      objects[#objects + 1], at = false, stop + 1
    end
  end
  return objects
end

return M
