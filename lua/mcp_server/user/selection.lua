-- The user's visual selection: the active one, or the last one, kept in place through later edits.
local truncate = require("mcp_server.text").truncate

local api = vim.api
local M = {}

local TYPES = { v = "characterwise", V = "linewise", ["\22"] = "blockwise" }
local SELECT_MODES = { s = "v", S = "V", ["\19"] = "\22" }
-- getregion() always reads a block to its last line, which is slow. With more lines to spare, we cut it ourselves.
local MAX_UNUSED_LINES = 5000

local namespace = api.nvim_create_namespace("mcp_server.selection")

---@class mcp.Region
---@field buf integer
---@field mode string "v", "V" or CTRL-V
---@field from integer[] as getpos()
---@field to integer[]
---@field to_line_end boolean made with `$`
---@field age_s? integer set on a selection that has ended
---@field tick? integer the buffer's changedtick just before it ended

---@type { buf: integer, mode: string, to_line_end: boolean, time: integer, offsets: integer[], tick?: integer }?
local last

function M.forget()
  if last and api.nvim_buf_is_valid(last.buf) then
    api.nvim_buf_clear_namespace(last.buf, namespace, 0, -1)
  end
  last = nil
end

-- An operator changes the text before the mode changes, so this is noted before each key in visual mode.
---@type integer?
local tick_before_key

---@param mode string
---@param to_line_end boolean
local function remember(mode, to_line_end)
  local buf = api.nvim_get_current_buf()
  local from, to = vim.fn.getpos("'<"), vim.fn.getpos("'>")
  if from[2] == 0 or to[2] > api.nvim_buf_line_count(buf) then
    return
  end
  M.forget()
  for id, position in ipairs({ from, to }) do
    local column = math.min(position[3], #vim.fn.getline(position[2]) + 1) - 1
    api.nvim_buf_set_extmark(buf, namespace, position[2] - 1, column, { id = id })
  end
  last = { buf = buf, mode = mode, to_line_end = to_line_end, time = os.time(), offsets = { from[4], to[4] } }
  last.tick = tick_before_key
end

-- Whether a block was made with `$`. An operator erases that before ModeChanged, so it is noted before each key.
local was_at_line_end = false

function M.on_key()
  if M.is_active() then
    tick_before_key = api.nvim_buf_get_changedtick(0)
  end
  was_at_line_end = api.nvim_get_mode().mode:find("^[\22\19]") ~= nil and vim.fn.getcurpos()[5] == vim.v.maxcol
end

---@return boolean whether the user is in visual or select mode
function M.is_active()
  return api.nvim_get_mode().mode:find("^[vV\22sS\19]") ~= nil
end

---The lines that a mapping acts on, as a command's arguments: the selected ones, or a count from the cursor's.
---It ends Visual mode.
---@return mcp.CommandArgs
function M.take_range()
  local line, other = vim.fn.line("."), vim.fn.line("v")
  if M.is_active() then
    vim.cmd("normal! \27")
    return { text = "", range = 2, line1 = math.min(line, other), line2 = math.max(line, other) }
  end
  return { text = "", range = vim.v.count, line1 = line, line2 = math.min(line + vim.v.count1 - 1, vim.fn.line("$")) }
end

function M.on_mode_changed()
  if not M.is_active() and TYPES[vim.fn.visualmode()] then
    remember(vim.fn.visualmode(), was_at_line_end or vim.fn.getcurpos()[5] == vim.v.maxcol)
  end
end

---Takes over a selection that ended before the server started. Its age counts from now.
function M.adopt_marks()
  if TYPES[vim.fn.visualmode()] then
    remember(vim.fn.visualmode(), false)
  end
end

---@return mcp.Region?
function M.active()
  local mode = api.nvim_get_mode().mode:sub(1, 1)
  mode = SELECT_MODES[mode] or mode
  if not TYPES[mode] then
    return nil
  end
  local from, to = vim.fn.getpos("v"), vim.fn.getpos(".")
  if from[2] > to[2] or (from[2] == to[2] and from[3] > to[3]) then
    from, to = to, from
  end
  local to_line_end = vim.fn.getcurpos()[5] == vim.v.maxcol
  return { buf = api.nvim_get_current_buf(), mode = mode, from = from, to = to, to_line_end = to_line_end }
end

---@return mcp.Region?
function M.last()
  if not last or not api.nvim_buf_is_loaded(last.buf) then
    return nil
  end
  local ends = {}
  for id = 1, 2 do
    local mark = api.nvim_buf_get_extmark_by_id(last.buf, namespace, id, {})
    if not mark[1] then
      return nil
    end
    local row = math.min(mark[1], api.nvim_buf_line_count(last.buf) - 1)
    local length = #api.nvim_buf_get_lines(last.buf, row, row + 1, true)[1]
    ends[id] = { 0, row + 1, math.min(mark[2], length) + 1, last.offsets[id] }
  end
  return {
    buf = last.buf,
    mode = last.mode,
    from = ends[1],
    to = ends[2],
    to_line_end = last.to_line_end,
    age_s = os.time() - last.time,
    tick = last.tick,
  }
end

---The lines that a yank would give. getregion() differs from one only at line ends.
---@param region mcp.Region in the current buffer
---@param last_line integer where to stop, at most the region's end
---@return string[]
local function yanked(region, last_line)
  local from, to = region.from, region.to
  if region.mode == "V" then
    return api.nvim_buf_get_lines(0, from[2] - 1, last_line, true)
  elseif region.mode == "\22" and (region.to_line_end or to[2] - last_line > MAX_UNUSED_LINES) then
    local a, b = vim.fn.virtcol({ from[2], from[3], from[4] }, true), vim.fn.virtcol({ to[2], to[3], to[4] }, true)
    local left, right = math.min(a[1], b[1]), math.max(a[2], b[2])
    return vim.tbl_map(function(line)
      local stop = region.to_line_end and -1 or vim.fn.match(line, ("\\%%>%dv"):format(right))
      line = stop < 0 and line or line:sub(1, stop)
      local start = vim.fn.match(line, ("\\%%>%dv"):format(left - 1))
      -- A tab or a wide character that the block's edge cuts through leaves spaces.
      local padding = (" "):rep(vim.fn.strdisplaywidth(line:sub(1, start)) - left + 1)
      return start < 0 and "" or padding .. line:sub(start + 1)
    end, api.nvim_buf_get_lines(0, from[2] - 1, last_line, true))
  elseif region.mode == "v" and last_line < to[2] then
    local lines = api.nvim_buf_get_lines(0, from[2] - 1, last_line, true)
    lines[1] = lines[1]:sub(from[3])
    return lines
  end
  local lines = vim.list_slice(vim.fn.getregion(from, to, { type = region.mode }), 1, last_line - from[2] + 1)
  local on_line_break = to[3] > #vim.fn.getline(to[2]) and to[2] < vim.fn.line("$")
  if region.mode == "v" and on_line_break and vim.o.selection == "inclusive" and not vim.o.virtualedit:find("all") then
    lines[#lines + 1] = ""
  end
  return lines
end

---@class mcp.Selection
---@field type string
---@field text string
---@field start { line: integer, column: integer }
---@field end { line: integer, column: integer }
---@field buffer integer
---@field name? string the caller adds it
---@field age_s? integer
---@field cut_at? integer the first line that `text` does not hold whole

---The selection with its text. The caller has passed its buffer through the resolver.
---@param region mcp.Region
---@param max_lines integer
---@param max_bytes integer of the text as JSON
---@return mcp.Selection
function M.describe(region, max_lines, max_bytes)
  local first, final = region.from[2], region.to[2]
  local last_line = math.min(final, first + max_lines - 1)
  local lines = api.nvim_buf_call(region.buf, function()
    return yanked(region, last_line)
  end)
  local text = table.concat(lines, "\n")
  local cut_at = last_line < final and last_line + 1 or nil
  while #text > max_bytes or #vim.json.encode(text) > max_bytes do
    text = truncate(text, math.min(max_bytes, math.floor(#text * 0.9)))
    cut_at = first + select(2, text:gsub("\n", ""))
  end
  local linewise = region.mode == "V"
  local final_length = #api.nvim_buf_get_lines(region.buf, final - 1, final, true)[1]
  return {
    type = TYPES[region.mode],
    text = text,
    start = { line = first, column = linewise and 1 or region.from[3] },
    ["end"] = { line = final, column = linewise and math.max(final_length, 1) or region.to[3] },
    buffer = region.buf,
    age_s = region.age_s,
    cut_at = cut_at,
  }
end

return M
