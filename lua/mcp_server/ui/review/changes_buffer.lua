-- :McpServerChanges: the buffer of all that is pending, its folds and its keys.
local accept_reject = require("mcp_server.ui.review.accept_reject")
local changes_text = require("mcp_server.ui.review.changes_text")
local inline = require("mcp_server.ui.review.inline")
local live = require("mcp_server.ui.review.live")
local navigate = require("mcp_server.ui.review.navigate")
local note_lines = require("mcp_server.ui.notes.inline")
local notes = require("mcp_server.review.notes")
local notify = require("mcp_server.user.notify")
local panel = require("mcp_server.ui.panel")
local pending = require("mcp_server.review.pending")
local review = require("mcp_server.review")
local selection = require("mcp_server.user.selection")
local turns = require("mcp_server.review.turns")

local api = vim.api
local M = {}

local FILETYPE = "mcpchanges"
local HEIGHT = 20
-- A longer buffer opens with each file folded.
local MAX_UNFOLDED_LINES = 100
local FOLDS = [[get({'T': '>1', 'F': '>2', '@': '>3', ' ': 3, '+': 3, '-': 3, '\': '=', 'N': '>1', '#': '>2', '|': 2},]]
  .. " getline(v:lnum)[0], 0)"

local SYNTAX = [[
  syntax clear
  syntax match Comment /\%1l.*\|^\\.*/
  syntax match Title /^Turn.*\|^Notes.*/
  syntax match Directory /^File.*\|^#.*/
  syntax match Changed /^@@.*/
  syntax match Added /^+.*/
  syntax match Removed /^-.*/
]]

---@type table<integer, mcp.ChangesRow>
local rows = {}

---@param buf integer
---@return boolean exists
local function redraw(buf)
  if not api.nvim_buf_is_loaded(buf) then
    rows = {}
    return false
  end
  local lines, new_rows = changes_text.render()
  -- Under a text lock this fails, and the next change catches up.
  if pcall(panel.fill, buf, lines) then
    rows = new_rows
    local sources = {}
    for _, document in ipairs(vim.list_extend(review.files(), vim.tbl_keys(pending.noted))) do
      sources[#sources + 1] = document.path ~= "" and document.path or nil
    end
    vim.b[buf].mcp_server_sources = sources
  end
  return true
end

---@param line1 integer
---@param line2 integer
---@return mcp.ChangesRow[]? rows nil unless the user is in this buffer
function M.rows_between(line1, line2)
  if vim.bo.filetype ~= FILETYPE then
    return nil
  end
  local found = {}
  for line = line1, line2 do
    found[#found + 1] = rows[line]
  end
  return found
end

---What the lines under the cursor or the selection show, as far as it is still pending. A hunk that has arrived since
---the buffer was drawn is not among it.
---@return mcp.Choice[] selection
---@return boolean single whether it is one hunk or one file
local function chosen()
  local line, other = vim.fn.line("."), vim.fn.line("v")
  local single = not selection.is_active() and rows[line] ~= nil and rows[line].kind ~= "turn"
  if selection.is_active() then
    vim.cmd("normal! \27")
  end
  local wanted, whole = {}, {}
  for number = math.min(line, other), math.max(line, other) do
    for _, file in ipairs(rows[number] and rows[number].files or {}) do
      wanted[file.document], whole[file.document] = wanted[file.document] or {}, whole[file.document] or file.whole
      for _, hunk in ipairs(file.hunks) do
        wanted[file.document][hunk.id] = hunk.change.id
      end
      for _, operation in ipairs(file.operations) do
        wanted[file.document][operation] = true
      end
    end
  end
  local choices = {}
  for _, document in ipairs(review.files()) do
    local items = wanted[document] or {}
    local hunks = vim.tbl_filter(function(hunk)
      return items[hunk.id] == hunk.change.id
    end, wanted[document] and review.hunks(document) or {})
    local operations = vim.tbl_filter(function(operation)
      return items[operation] ~= nil
    end, review.operations(document))
    if #hunks + #operations > 0 or whole[document] then
      choices[#choices + 1] = { document = document, hunks = hunks, operations = operations, whole = whole[document] }
    end
  end
  return choices, single and #choices == 1 and #choices[1].hunks <= 1
end

---@param act fun(choices: mcp.Choice[], single: boolean)
---@return function action that gives `act` what is chosen, and leaves the cursor on what takes its place
local function verdict(act)
  return function()
    local buf, top = api.nvim_get_current_buf(), math.min(vim.fn.line("."), vim.fn.line("v"))
    while rows[top] and rows[top - 1] and rows[top - 1].files == rows[top].files do
      top = top - 1
    end
    local choices, single = chosen()
    if #choices == 0 then
      return notify.info("nothing is pending on this line")
    end
    act(choices, single)
    if redraw(buf) and api.nvim_get_current_buf() == buf then
      vim.fn.cursor(math.min(top, vim.fn.line("$")), 1)
    end
  end
end

---@param opts mcp.RejectOptions
---@return function action
local function reject(opts)
  return verdict(function(choices, single)
    accept_reject.reject(choices, { save = opts.save, reason = opts.reason, single = single })
  end)
end

---@param save boolean
---@return function action
local function reject_with_reason(save)
  return function()
    -- The buffer may be redrawn while the user types the reason, so the choice is made first.
    local choices, single = chosen()
    if #choices == 0 then
      return notify.info("nothing is pending on this line")
    end
    vim.ui.input({ prompt = "Reason: " }, function(reason)
      if reason then
        accept_reject.reject(choices, { save = save, reason = reason ~= "" and reason or nil, single = single })
      end
    end)
  end
end

local function open_file()
  local row = rows[vim.fn.line(".")]
  local note = row and row.notes and row.notes[1]
  local document = note and note.document or row and row.files[1].document
  if document and document.missing then
    notify.info("that file is deleted; reject to bring it back")
  elseif document then
    inline.show()
    navigate.open(document, note and notes.lines_of(note, document.count) or row.line or 1)
  end
end

local function undo_turn()
  local row = rows[vim.fn.line(".")]
  accept_reject.undo_turn(row and row.turn and turns.get(row.turn))
end

---@param flags string for search()
---@return function action
local function go_to_hunk(flags)
  return function()
    if vim.fn.search("^@@", flags) > 0 then
      vim.cmd("normal! zv")
    end
  end
end

local function toggle_fold()
  vim.cmd("silent! normal! za")
end

---Each key, its modes, what it does, and how `g?` says so.
---@type { [1]: string, [2]: string, [3]: function|string, [4]: string }[]
local KEYS = {
  { "a", "nx", verdict(accept_reject.accept), "Accept the hunk, file or turn" },
  { "r", "nx", reject({}), "Reject it" },
  { "s", "nx", reject({ save = true }), "Reject it and save, unless the buffer has unsaved work of yours" },
  { "R", "nx", reject_with_reason(false), "Reject it, with a reason for the agent" },
  { "S", "nx", reject_with_reason(true), "Reject it and save, with a reason" },
  { "U", "n", undo_turn, "Undo the whole turn, even what you accepted" },
  { "c", "nx", "<Plug>(McpServerNote)", "Write a note on these lines, or reply to this note" },
  { "x", "nx", "<Plug>(McpServerResolveNote)", "Resolve this note and remove it; on the heading, all of them" },
  { "<CR>", "n", open_file, "Open the file at this line" },
  { "=", "n", toggle_fold, "Fold or unfold" },
  { "]c", "n", go_to_hunk("W"), "Go to the next hunk" },
  { "[c", "n", go_to_hunk("bW"), "Go to the previous hunk" },
}

local function show_keys()
  local lines = vim.tbl_map(function(key)
    return ("%-5s %s"):format(key[1], key[4])
  end, KEYS)
  vim.list_extend(lines, { ("%-5s %s"):format("q", "Close") })
  local changes_win = api.nvim_get_current_win()
  local buf = panel.open("keys", lines, #lines)
  vim.keymap.set("n", "q", function()
    api.nvim_buf_delete(buf, {})
    vim.fn.win_gotoid(changes_win)
  end, { buffer = buf, nowait = true, desc = "Close the list of keys" })
end

---@param guarded fun(work: function) runs a key's action
function M.open(guarded)
  local buf, is_new = panel.open("changes", nil, HEIGHT)
  redraw(buf)
  note_lines.show()
  if not is_new then
    return
  end
  live.follow(function()
    return redraw(buf)
  end)
  for _, key in ipairs(KEYS) do
    local action = key[3]
    vim.keymap.set(vim.split(key[2], ""), key[1], type(action) == "string" and action or function()
      guarded(action --[[@as function]])
    end, { buffer = buf, nowait = true, desc = key[4] })
  end
  vim.keymap.set("n", "g?", show_keys, { buffer = buf, nowait = true, desc = "Show the keys" })
  for name, value in pairs({
    foldmethod = "expr",
    foldexpr = FOLDS,
    foldtext = "",
    foldenable = true,
    foldminlines = 1,
    foldlevel = api.nvim_buf_line_count(buf) > MAX_UNFOLDED_LINES and 1 or 3,
    list = false,
  }) do
    api.nvim_set_option_value(name, value, { scope = "local" })
  end
  vim.bo[buf].filetype = FILETYPE
  vim.cmd(SYNTAX)
  vim.fn.cursor(2, 1)
end

return M
