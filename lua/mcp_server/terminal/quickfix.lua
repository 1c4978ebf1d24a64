-- Turns a command's output into a quickfix list.
local paths = require("mcp_server.files.paths")
local permissions = require("mcp_server.permissions")
local quickfix = require("mcp_server.user.quickfix")
local silence = require("mcp_server.user.silence")
local test_output = require("mcp_server.terminal.test_output")
local windows = require("mcp_server.user.windows")

local api = vim.api
local M = {}

local MAX_LINES = 1000
local MAX_LINE_BYTES = 500
local MAX_TEST_LINES = 4
local DIRECTORY = "mcp-server directory "

---Common formats that Neovim's default 'errorformat' misreads: tsc, stack traces of Node and Python, rustc, and
---the failures of vitest, cargo test and go test.
local COMMON = table.concat({
  [[%f(%l\,%c): %t%*[a-z] %m]],
  [[%f:%l:%c - %t%*[a-z] %m]],
  [[%\s%#at %.%# (file://%f:%l:%c)%.%#]],
  [[%\s%#at %.%# (%f:%l:%c)%.%#]],
  [[%\s%#at file://%f:%l:%c%.%#]],
  [[%\s%#at %f:%l:%c%.%#]],
  [[%\s%#File "%f"\, line %l\, %m]],
  [[%\s%#--> %f:%l:%c]],
  [[thread %.%# panicked at %f:%l:%c:]],
  [[%\s%\+%f:%l: %m]],
  [[%\s%#❯ %\S%\+ %f:%l:%c]],
  [[%\s%#❯ %f:%l:%c]],
  [[%f:%l:%c: %t%*[a-z]: %m]],
}, ",")

---@return string formats
---@return boolean users_own whether the user has set some, which can match any line
local function errorformat()
  local win = windows.find_user_window()
  local global = vim.go.errorformat
  local own = win and vim.bo[api.nvim_win_get_buf(win)].errorformat or ""
  own = own == global and "" or own
  local is_default = global == api.nvim_get_option_info2("errorformat", {}).default
  local formats = { "%D" .. DIRECTORY .. "%f", own, is_default and "" or global, COMMON, is_default and global or "" }
  formats = vim.tbl_filter(function(format)
    return format ~= ""
  end, formats)
  return table.concat(formats, ","), own ~= "" or not is_default
end

---Whether a line says what is wrong at the places that follow it, as the first line of a stack trace does.
---@param line string
---@return boolean
local function is_heading(line)
  local word = line:match("^%s*([%w_.]+) ?%b[]:") or line:match("^%s*([%w_.]+):")
  return word ~= nil and (word:find("[Ee]rror$") or word:find("Exception$") or word == "warning") ~= nil
end

---@param line string
---@return boolean
local function could_name_place(line)
  return (line:find("[:|]%d") or line:find("%S%(%d") or line:find("line %d") or line:find("ing directory")) ~= nil
end

---Matching is slow and holds the editor, so only the lines that could matter are tried.
---@param lines string[]
---@param keep_all boolean
---@return string[] lines
---@return boolean cut
local function candidates(lines, keep_all)
  local kept = {}
  for _, line in ipairs(lines) do
    line = line:sub(1, MAX_LINE_BYTES)
    local explains = is_heading(line) or test_output.test_name(line) or test_output.expectation(line)
    if keep_all or explains or could_name_place(line) then
      if #kept == MAX_LINES then
        return kept, true
      end
      kept[#kept + 1] = line
    end
  end
  return kept, false
end

---@param lines string[]
---@param formats string
---@return table[] items as setqflist() takes them, for files that exist and pass the gate
local function parse(lines, formats)
  local refusal, newest = permissions.path_filter(), vim.fn.bufnr("$")
  local items, allowed, seen, heading = {}, {}, {}, ""
  ---The failed test whose report is being read: what it says of itself, and its first entry.
  ---@type { words: string[], entry?: table }?
  local test
  for _, item in ipairs(vim.fn.getqflist({ lines = lines, efm = formats }).items or {}) do
    local path = item.valid == 1 and item.bufnr > 0 and api.nvim_buf_get_name(item.bufnr)
    if path and allowed[path] == nil then
      allowed[path] = not paths.has_scheme(path) and vim.fn.filereadable(path) == 1 and not refusal(path)
    end
    if not path then
      local name, expectation = test_output.test_name(item.text), test_output.expectation(item.text)
      if name then
        test, heading = { words = { name .. ":" } }, ""
      elseif test and (expectation or is_heading(item.text)) and #test.words < MAX_TEST_LINES then
        table.insert(test.words, expectation or vim.trim(item.text))
      end
      heading = is_heading(item.text) and vim.trim(item.text) or heading
    elseif allowed[path] and (item.text ~= "" or not path:find("/node_modules/", 1, true)) then
      local text = item.text ~= "" and item.text or heading
      -- Test runners print each failure again in their summary.
      local key = table.concat({ path, item.lnum, item.col, text }, ":")
      if not seen[key] then
        seen[key] = true
        items[#items + 1] = { filename = path, lnum = item.lnum, col = item.col, text = text, type = item.type:upper() }
        if test and not test.entry then
          test.entry = items[#items]
          test.words[#test.words + 1] = item.text ~= "" and vim.trim(item.text) or nil
        end
      end
    end
    -- Some runners say what was expected before the place, and some after it.
    if test and test.entry then
      test.entry.text = table.concat(test.words, " ")
    end
  end
  -- Parsing makes a buffer of whatever looks like a file name, `term://` included.
  for buf = newest + 1, vim.fn.bufnr("$") do
    pcall(api.nvim_buf_delete, buf, { force = true })
  end
  return items
end

---@param title string
---@param output mcp.Output
---@param cwd string where the command ran
---@param id? integer an earlier list to fill again, wherever it now is in the user's stack
---@return table[] items as setqflist() takes them
---@return boolean partial whether some of the output was not looked at
---@return integer id of the list
function M.fill(title, output, cwd, id)
  local formats, users_own = errorformat()
  local lines, cut = candidates(output.lines, users_own and #output.lines <= MAX_LINES)
  table.insert(lines, 1, DIRECTORY .. cwd)
  local items = silence.with_options({ eventignore = "all" }, {}, function()
    return silence.with_modifiers("silent", function()
      return parse(lines, formats)
    end)
  end)
  if id then
    vim.fn.setqflist({}, "r", { id = id, items = items })
  else
    quickfix.push(nil, title, items)
  end
  return items, cut or output.cut == true, id or vim.fn.getqflist({ id = 0 }).id
end

return M
