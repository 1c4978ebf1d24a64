-- The text of :McpServerChanges: turns, newest first, each with its files and their hunks as a unified diff.
-- The notes follow.
local changes = require("mcp_server.review.changes")
local labels = require("mcp_server.ui.review.labels")
local notes = require("mcp_server.review.notes")
local review = require("mcp_server.review")
local text = require("mcp_server.text")
local thread = require("mcp_server.ui.notes.thread")
local turns = require("mcp_server.review.turns")

local M = {}

local CONTEXT_LINES = 2
local MAX_LINES = 10000
local MAX_SIDE_LINES = 1000
local MAX_LINE_BYTES = 1000
local NOTE_WIDTH = 76

---What one turn has pending in one file.
---@class mcp.TurnFile: mcp.Choice
---@field places table<integer, { old_first: integer, above: integer, below: integer }> by hunk id: where it starts in
---the text before the changes, and how far its context reaches

---What a line of the buffer stands for.
---@class mcp.ChangesRow
---@field kind "turn"|"file"|"hunk"|"note"
---@field turn? integer
---@field files mcp.Choice[]
---@field line? integer in the file
---@field end_line? integer of a hunk's heading
---@field notes? mcp.Note[]

---@param id integer a change's
---@return integer turn
local function turn_of(id)
  return (changes.find(id) or { turn = id }).turn
end

---@return table<integer, mcp.TurnFile[]> files by turn
local function pending_by_turn()
  local by_turn = {}
  for _, document in ipairs(review.files()) do
    local own = {}
    ---@return mcp.TurnFile
    local function file_in(turn)
      if not own[turn] then
        own[turn] = { document = document, hunks = {}, operations = {}, places = {} }
        by_turn[turn] = vim.list_extend(by_turn[turn] or {}, { own[turn] })
      end
      return own[turn]
    end
    local hunks, growth = review.hunks(document), 0
    for index, hunk in ipairs(hunks) do
      local file, previous, following = file_in(hunk.change.turn), hunks[index - 1], hunks[index + 1]
      file.hunks[#file.hunks + 1] = hunk
      file.places[hunk.id] = {
        old_first = hunk.first - growth,
        above = math.min(CONTEXT_LINES, hunk.first - (previous and previous.last or 0)),
        below = math.min(CONTEXT_LINES, (following and following.first or #document.lines) - hunk.last),
      }
      growth = growth + #hunk.new - #hunk.old
    end
    for _, operation in ipairs(review.operations(document)) do
      table.insert(file_in(turn_of(operation.change)).operations, operation)
    end
    if document.waiting then
      file_in(document.waiting.turn).whole = true
    end
  end
  return by_turn
end

---@param file mcp.TurnFile
---@return string
local function file_heading(file)
  local added, removed = 0, 0
  for _, hunk in ipairs(file.hunks) do
    added, removed = added + #hunk.new, removed + #hunk.old
  end
  local words = vim.tbl_map(labels.operation, file.operations)
  words[#words + 1] = file.whole and "changed on disk, not yet in its buffer" or nil
  words[#words + 1] = #file.hunks > 0 and ("+%d -%d"):format(added, removed) or nil
  return ("File %s  %s"):format(labels.file(file.document.path), table.concat(words, ", "))
end

---@param id integer
---@param count integer of its files
---@return string
local function turn_heading(id, count)
  local turn = turns.get(id) or { client = "an agent", time = 0 }
  local is_today = os.date("%F", turn.time) == os.date("%F")
  local time = turn.open and turn.hooked and "working" or os.date(is_today and "%H:%M" or "%F %H:%M", turn.time)
  return ("Turn %d  %s, %s, %s"):format(id, labels.author(turn), time, text.counted(count, "file"))
end

---@alias mcp.AddLine fun(line: string, row?: mcp.ChangesRow)

---@param add mcp.AddLine
---@param turn integer
---@param file mcp.TurnFile
---@param hunk mcp.PendingHunk
local function add_hunk(add, turn, file, hunk)
  local document, place = file.document, file.places[hunk.id]
  local files = { { document = document, hunks = { hunk }, operations = {} } }
  ---@param line integer
  local function row(line)
    return { kind = "hunk", turn = turn, files = files, line = line }
  end
  ---@param sign string
  ---@param lines string[]
  ---@param first integer 0-based line in the file
  local function add_side(sign, lines, first)
    for index = 1, math.min(#lines, MAX_SIDE_LINES) do
      local line = text.shorten(lines[index], MAX_LINE_BYTES)
      add(sign .. line:gsub("\n", "\0"), row(first + (sign == "-" and 1 or index)))
    end
    if #lines > MAX_SIDE_LINES then
      add(("\\ %d more lines"):format(#lines - MAX_SIDE_LINES), row(first + 1))
    end
  end
  ---As in any unified diff, an empty side is numbered by the line before it.
  local function range(first, count)
    count = count + place.above + place.below
    return ("%d,%d"):format(first - place.above + math.min(count, 1), count)
  end
  local heading = ("@@ -%s +%s @@ %s"):format(
    range(place.old_first, #hunk.old),
    range(hunk.first, #hunk.new),
    labels.hunk(hunk)
  )
  add(heading, vim.tbl_extend("error", row(review.line_of(document, hunk)), { end_line = hunk.last }))
  add_side(" ", text.slice(document.lines, hunk.first - place.above, hunk.first), hunk.first - place.above)
  add_side("-", hunk.old, hunk.first)
  add_side("+", hunk.new, hunk.first)
  add_side(" ", text.slice(document.lines, hunk.last, hunk.last + place.below), hunk.last)
end

---@param add mcp.AddLine
local function add_notes(add)
  local list, room = notes.list(), MAX_LINES
  if #list > 0 then
    add(("Notes  %d open"):format((notes.count())), { kind = "note", files = {}, notes = list })
  end
  for index, note in ipairs(list) do
    if room <= 0 then
      return add(("\\ %s not shown"):format(text.counted(#list - index + 1, "note")))
    end
    local row = { kind = "note", files = {}, notes = { note } }
    add(("# %s  note %d"):format(labels.lines(note.document, note), note.id), row)
    for _, chunks in ipairs(thread.rows(note, NOTE_WIDTH)) do
      add((("| " .. chunks[1][1] .. chunks[2][1]):gsub(" +$", "")), row)
      room = room - 1
    end
  end
end

---@return string[] lines
---@return table<integer, mcp.ChangesRow> rows by line number
function M.render()
  local by_turn, lines, rows = pending_by_turn(), {}, {}
  ---@type mcp.AddLine
  local function add(line, row)
    lines[#lines + 1], rows[#lines + 1] = line, row
  end
  local count = review.count()
  add((count > 0 and count .. " pending" or "Nothing is pending") .. "; g? shows the keys")
  local newest_first = vim.tbl_keys(by_turn)
  table.sort(newest_first, function(a, b)
    return a > b
  end)
  for _, turn in ipairs(newest_first) do
    add(turn_heading(turn, #by_turn[turn]), { kind = "turn", turn = turn, files = by_turn[turn] })
    for _, file in ipairs(by_turn[turn]) do
      local first = file.hunks[1]
      local row =
        { kind = "file", turn = turn, files = { file }, line = first and review.line_of(file.document, first) }
      add(file_heading(file), row)
      for index, hunk in ipairs(file.hunks) do
        if #lines > MAX_LINES then
          add(("\\ %s not shown; open the file to read on"):format(text.counted(#file.hunks - index + 1, "hunk")))
          break
        end
        add_hunk(add, turn, file, hunk)
      end
    end
  end
  add_notes(add)
  return lines, rows
end

return M
