-- Literal text replacements in a buffer, turned into one line edit.
local disk = require("mcp_server.files.disk")
local errors = require("mcp_server.errors")
local find_text_window = require("mcp_server.edit.find_text.window")
local lookalikes = require("mcp_server.edit.find_text.lookalikes")
local paths = require("mcp_server.files.paths")
local text = require("mcp_server.text")

local M = {}

local MAX_LISTED = 20
local MAX_CPU_S = 0.5
local PROBE_BYTES = 256

local give_up_at = 0

---Many replacements in a large file, or a long text among near misses, would freeze the editor for minutes.
local function check_effort()
  if os.clock() > give_up_at then
    errors.raise("TOO_LARGE", "Matching takes too long. Nothing was changed. Send fewer or shorter old_text values.")
  end
end

---Like a plain `string.find`, but in steps, so that a slow search can be given up.
---@param content string
---@param wanted string
---@param from integer
---@return integer?
local function find(content, wanted, from)
  local probe = wanted:sub(1, PROBE_BYTES)
  local at = content:find(probe, from, true)
  while at and probe ~= wanted and content:sub(at, at + #wanted - 1) ~= wanted do
    check_effort()
    at = content:find(probe, at + 1, true)
  end
  return at
end

---@class mcp.Replacement
---@field old_text string
---@field new_text string
---@field replace_all? boolean
---@field path? string
---@field label? string how errors name it

---@param content string
---@param from integer
---@param to integer
---@return integer
local function newlines(content, from, to)
  local count, at = 0, content:find("\n", from, true)
  while at and at <= to do
    count, at = count + 1, content:find("\n", at + 1, true)
  end
  return count
end

---Advice for text that was not found: the lines that match the longest start or end of `wanted`.
---@param content string
---@param wanted string
---@return string
local function nearest(content, wanted)
  wanted = vim.trim(wanted)
  local best_length, best_line, difference = 0, nil, ""
  for _, from_end in ipairs({ false, true }) do
    local low, high = best_length + 1, #wanted
    while low <= high do
      local length = math.floor((low + high) / 2)
      local at = find(content, from_end and wanted:sub(-length) or wanted:sub(1, length), 1)
      if at then
        local above = from_end and newlines(wanted, 1, #wanted - length) or 0
        best_length, best_line, low = length, math.max(1, newlines(content, 1, at - 1) + 1 - above), length + 1
        if from_end then
          difference = lookalikes.name_difference(content, at - 1, wanted, #wanted - length)
        else
          difference = lookalikes.name_difference(content, at + length, wanted, length + 1)
        end
      else
        high = length - 1
      end
    end
  end
  if not best_line then
    return "Nothing in it is similar; read it with get_buffer."
  end
  local lines = text.split((content:gsub("\n$", "")))
  local excerpt = vim.list_slice(lines, best_line, best_line + newlines(wanted, 1, #wanted))
  return "It must match exactly, with white space. "
    .. difference
    .. "The nearest text:\n"
    .. text.excerpt(excerpt, best_line)
end

---@param content string
---@param replacement mcp.Replacement
---@param old string
---@param name string
---@param above integer lines of the buffer above `content`
---@return integer[] starts
local function find_matches(content, replacement, old, name, above)
  local starts, at = {}, find(content, old, 1)
  while at and (replacement.replace_all or #starts <= MAX_LISTED) do
    starts[#starts + 1] = at
    at = find(content, old, at + (replacement.replace_all and #old or 1))
  end
  local label = replacement.label or "old_text"
  if #starts == 0 then
    errors.raise("NOT_FOUND", "%s is not in %s. Nothing was changed. %s", label, name, nearest(content, old))
  elseif #starts > 1 and not replacement.replace_all then
    local lines = vim.tbl_map(function(start)
      return above + newlines(content, 1, start - 1) + 1
    end, vim.list_slice(starts, 1, MAX_LISTED))
    errors.raise(
      "AMBIGUOUS",
      "%s is in %s more than once, at lines %s%s. Nothing was changed. Add surrounding text, or set replace_all.",
      label,
      name,
      table.concat(lines, ", "),
      #starts > MAX_LISTED and " and more" or ""
    )
  end
  return starts
end

---In a file with mixed line ends, some lines end in a CR that the agent does not write.
---@param content string
---@return string plain without those CRs
---@return fun(at: integer): integer to_content maps an offset in `plain` to `content`; call it with rising offsets
local function without_carriage_returns(content)
  local skipped, next_return = 0, content:find("\r\n", 1, true)
  return (content:gsub("\r\n", "\n")),
    function(at)
      while next_return and next_return < at + skipped do
        skipped, next_return = skipped + 1, content:find("\r\n", next_return + 2, true)
      end
      return at + skipped
    end
end

---Gives each new line the ending of the line that it takes the place of.
---@param new string
---@param content string
---@param from integer
---@param to integer
---@return string
local function with_line_ends(new, content, from, to)
  local at, ending = from - 1, "\n"
  return (
    new:gsub("\r?\n", function()
      local next_end = at <= to and content:find("\n", at + 1, true)
      if next_end then
        at, ending = next_end, content:byte(next_end - 1) == 13 and "\r\n" or "\n"
      end
      return ending
    end)
  )
end

---@param content string
---@param replacement mcp.Replacement
---@param buf integer
---@param above integer
---@return string content
---@return integer head bytes at the start that did not change
---@return integer tail bytes at the end that did not change
---@return integer count
local function replace(content, replacement, buf, above)
  local old, new = replacement.old_text, replacement.new_text
  if vim.bo[buf].fileformat == "dos" then
    old, new = old:gsub("\r\n", "\n"), new:gsub("\r\n", "\n")
  end
  local mixed = not old:find("\r", 1, true) and content:find("\r\n", 1, true) ~= nil
  local plain, to_content = content, nil
  if mixed then
    plain, to_content = without_carriage_returns(content)
  end
  local starts = find_matches(plain, replacement, old, paths.display_name(buf), above)
  if #content + #starts * (#new - #old) > disk.MAX_FILE_BYTES then
    errors.raise("TOO_LARGE", "The result would be over 50 MiB. Nothing was changed. Replace less.")
  end
  local prefix, suffix = text.common_ends(old, new)
  local middle, pieces, done = new:sub(prefix + 1, #new - suffix), {}, 0
  for _, start in ipairs(starts) do
    local from, after = start + prefix, start + #old - suffix
    if to_content then
      from, after = to_content(from), to_content(after)
    end
    pieces[#pieces + 1] = content:sub(done + 1, from - 1)
    pieces[#pieces + 1] = mixed and with_line_ends(middle, content, from, after - 1) or middle
    done = after - 1
  end
  pieces[#pieces + 1] = content:sub(done + 1)
  return table.concat(pieces), #pieces[1], #content - done, #starts
end

---Applies the replacements in order to a copy of lines `above` up to `below`.
---@param buf integer
---@param replacements mcp.Replacement[]
---@param above integer
---@param below integer
---@return mcp.Edit
---@return integer count
local function plan_within(buf, replacements, above, below)
  local lines = vim.api.nvim_buf_get_lines(buf, above, below, true)
  local line_count = #lines
  local ends_line = vim.bo[buf].endofline or below < vim.api.nvim_buf_line_count(buf)
  lines[line_count + 1] = ends_line and "" or nil
  local original = table.concat(lines, "\n")
  local content, head, tail, total = original, #original, #original, 0
  give_up_at = os.clock() + MAX_CPU_S
  for _, replacement in ipairs(replacements) do
    check_effort()
    local kept_head, kept_tail, count
    content, kept_head, kept_tail, count = replace(content, replacement, buf, above)
    head, tail, total = math.min(head, kept_head), math.min(tail, kept_tail), total + count
  end
  -- Widen the changed bytes to whole lines.
  local first, start = 0, 0
  while first + 1 < line_count and start + #lines[first + 1] + 1 <= head do
    first, start = first + 1, start + #lines[first + 1] + 1
  end
  local line_end = original:find("\n", math.max(#original - tail + 1, start + 1), true)
  if line_end and #original - line_end > 0 then
    local last = first + newlines(original, start + 1, line_end)
    local new = text.split(content:sub(start + 1, line_end - #original - 2))
    return { first = above + first, last = above + last, lines = new }, total
  end
  local new = text.split(content:sub(start + 1))
  if ends_line and new[#new] == "" then
    new[#new] = nil
  end
  return { first = above + first, last = below, lines = new }, total
end

---@param buf integer
---@param replacements mcp.Replacement[] applied in order
---@return mcp.Edit edit that spans all that changed
---@return integer count of matches replaced
function M.plan(buf, replacements)
  local count = vim.api.nvim_buf_line_count(buf)
  local above, below = find_text_window.lines_that_can_match(buf, replacements)
  if below - above < count then
    local ok, edit, matches = pcall(plan_within, buf, replacements, above, below)
    if ok then
      return edit, matches
    elseif errors.from(edit).code ~= "NOT_FOUND" then
      error(edit, 0)
    end
    -- Search the whole buffer, so that the error can show the most similar text wherever it is.
  end
  return plan_within(buf, replacements, 0, count)
end

return M
