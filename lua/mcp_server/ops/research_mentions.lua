-- Finds the `@path` references in a prompt.
local M = {}

-- Each one costs a few looks at the disk, while the user waits.
local MAX_MENTIONS = 200
local MAX_WORDS = 5
local MAX_BYTES = 1024

---@class mcp.Spelling
---@field name string
---@field length integer the bytes that it takes after the `@`

---What the text after an `@` may mean, likeliest first: a sentence may end there, and a name may hold spaces.
---@param text string
---@return mcp.Spelling[]
local function spellings(text)
  local quoted = text:match('^"([^"]+)"') or text:match("^'([^']+)'")
  if quoted then
    return { { name = quoted, length = #quoted + 2 } }
  end
  local found, words = {}, 0
  local function add(raw)
    if raw and raw ~= "" then
      found[#found + 1] = { name = (raw:gsub("\\(.)", "%1")), length = #raw }
    end
  end
  for stop in (text .. " "):gmatch("[^\\%s]()%s") do
    local raw = text:sub(1, stop - 1)
    local bare = raw:gsub("'s$", ""):gsub("[.,;:!?)%]}'\"`*]+$", "")
    add(bare ~= raw and not raw:find("%.%.$") and bare or nil)
    add(raw)
    add(bare:match("^(.-)[:#]L?%d[%dL:-]*$"))
    -- What follows at once may be another reference, or the next word of a script without spaces.
    add(raw:match("^([^,;]+)[,;]."))
    add(raw:match("^(.-%.%w+)[\128-\255]"))
    words = words + 1
    if words == MAX_WORDS then
      break
    end
  end
  return found
end

---Cuts a prompt into text and references.
---@generic T
---@param prompt string
---@param look_up fun(name: string): T? what the name refers to, or nil if there is no such file
---@return (string|T)[] parts
---@return string[] unknown the names that refer to nothing, and stay text
---@return boolean complete false if the prompt has too many to look at all
function M.split(prompt, look_up)
  local parts, unknown, taken, count = {}, {}, 0, 0
  -- After a word it is an e-mail address or a version, and after a backslash a plain `@`.
  for at in (" " .. prompt):gmatch("()[^%w_\\@]@%f[^%s@]") do
    if at > taken and count <= MAX_MENTIONS then
      count = count + 1
      local candidates = spellings(prompt:sub(at + 1, at + MAX_BYTES):match("^[^\r\n%z]*"))
      for _, spelling in ipairs(candidates) do
        local target = look_up(spelling.name)
        if target then
          vim.list_extend(parts, { prompt:sub(taken + 1, at - 1), target })
          taken = at + spelling.length
          break
        end
      end
      if taken < at and candidates[1] then
        unknown[#unknown + 1] = candidates[1].name
      end
    elseif count > MAX_MENTIONS then
      break
    end
  end
  parts[#parts + 1] = prompt:sub(taken + 1)
  return parts, unknown, count <= MAX_MENTIONS
end

return M
