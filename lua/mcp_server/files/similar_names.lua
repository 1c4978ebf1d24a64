-- File names that look the same and are not: `é` is one code point as most people type it (NFC), and `e` with a
-- combining accent in a file that came from macOS (NFD).
local M = {}

---@param name string
---@return integer[][] letters each as its code points
local function letters_of(name)
  local letters = {}
  for _, point in ipairs(vim.fn.str2list(name)) do
    local ends_syllable = point >= 0x1160 and point <= 0x11FF -- the vowels and final consonants of Hangul
    if #letters > 0 and (ends_syllable or point > 127 and vim.fn.strchars("a" .. vim.fn.nr2char(point), true) == 1) then
      table.insert(letters[#letters], point)
    else
      letters[#letters + 1] = { point }
    end
  end
  return letters
end

---Neovim has no Unicode tables to compose with, so any decomposed letter is taken to match any composed one.
---@param a integer[][]
---@param b integer[][]
---@return boolean
local function look_alike(a, b)
  for index = 1, #a == #b and #a or 0 do
    local short, long = a[index], b[index]
    if #short > #long then
      short, long = long, short
    end
    if not (vim.deep_equal(short, long) or #short == 1 and short[1] > 127 and #long > 1) then
      return false
    end
  end
  return #a == #b
end

---@param path string absolute
---@return string? existing the path, or one that differs from it only in how its letters are composed
function M.find(path)
  if vim.uv.fs_lstat(path) then
    return path
  end
  local parent, name = vim.fs.dirname(path), vim.fs.basename(path)
  local folder = path:find("[\128-\255]") and parent ~= path and M.find(parent)
  if not folder then
    return nil
  elseif vim.uv.fs_lstat(vim.fs.joinpath(folder, name)) then
    return vim.fs.joinpath(folder, name)
  elseif not name:find("[\128-\255]") then
    return nil
  end
  local wanted = letters_of(name)
  for listed in vim.fs.dir(folder) do
    if listed:find("[\128-\255]") and look_alike(wanted, letters_of(listed)) then
      return vim.fs.joinpath(folder, listed)
    end
  end
end

---@param path string
---@return string path as a JSON string in ASCII, which shows every code point
function M.spell_out(path)
  return (
    vim.json.encode(path):gsub("\\/", "/"):gsub("[\194-\239][\128-\191]+", function(character)
      return ("\\u%04x"):format(vim.fn.char2nr(character))
    end)
  )
end

return M
