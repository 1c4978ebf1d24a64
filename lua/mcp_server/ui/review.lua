-- The inline review: pending hunks drawn with extmarks, which the user can type around.
local documents = require("mcp_server.review.documents")
local events = require("mcp_server.events")
local hunks = require("mcp_server.review.hunks")
local journal = require("mcp_server.review.journal")
local notify = require("mcp_server.user.notify")

local api = vim.api
local M = {}

local MAX_OLD_LINES = 200

local namespace = api.nvim_create_namespace("mcp_server.review")
local shown = false

local function define_highlights()
  api.nvim_set_hl(0, "McpServerAdd", { link = "DiffAdd", default = true })
  api.nvim_set_hl(0, "McpServerDelete", { link = "DiffDelete", default = true })
  api.nvim_set_hl(0, "McpServerLabel", { link = "DiffChange", default = true })
end

---@param block mcp.Block
---@return string
local function label(block)
  local newest = block.hunks[1].change
  for _, hunk in ipairs(block.hunks) do
    newest = hunk.change.id > newest.id and hunk.change or newest
  end
  return ("%s, change %d: +%d -%d"):format(newest.client, newest.id, #block.added, #block.old)
end

---@param document mcp.Document
---@param block mcp.Block
local function draw_old_lines(document, block)
  local virtual = {}
  for index = 1, math.min(#block.old, MAX_OLD_LINES) do
    virtual[index] = { { block.old[index] .. (" "):rep(vim.o.columns), "McpServerDelete" } }
  end
  if #block.old > #virtual then
    table.insert(virtual, { { ("… and %d more lines"):format(#block.old - #virtual), "McpServerDelete" } })
  end
  local above = block.first < document.count
  local row = math.min(block.first, document.count - 1)
  api.nvim_buf_set_extmark(document.buf, namespace, row, 0, {
    virt_lines = virtual,
    virt_lines_above = above,
    virt_text = { { " " .. label(block) .. " ", "McpServerLabel" } },
    virt_text_pos = "eol",
  })
  -- Neovim does not scroll up to virtual lines above the first line by itself.
  for _, win in ipairs(block.first == 0 and vim.fn.win_findbuf(document.buf) or {}) do
    api.nvim_win_call(win, function()
      if vim.fn.line("w0") == 1 then
        vim.fn.winrestview({ topfill = math.min(#virtual, math.floor(api.nvim_win_get_height(win) / 2)) })
      end
    end)
  end
end

---@param document mcp.Document
local function draw(document)
  if not document.attached then
    return
  end
  api.nvim_buf_clear_namespace(document.buf, namespace, 0, -1)
  for _, block in ipairs(shown and hunks.pending_blocks(documents.get(document.buf).weave) or {}) do
    draw_old_lines(document, block)
    local from
    for index, row in ipairs(block.added) do
      from = from or row
      if block.added[index + 1] ~= row + 1 then
        local lines = { end_row = row + 1, hl_group = "McpServerAdd", hl_eol = true, strict = false }
        api.nvim_buf_set_extmark(document.buf, namespace, from, 0, lines)
        from = nil
      end
    end
  end
end

events.on("hunks_changed", function(changed)
  for _, document in ipairs(shown and changed or {}) do
    draw(document)
  end
end)

function M.show()
  if not shown then
    shown = true
    define_highlights()
    vim.tbl_map(journal.touch, journal.documents())
  end
end

---@param document mcp.Document
---@param block mcp.Block
---@return integer line 1-based
function M.line_of(document, block)
  return math.min(block.first + 1, document.count)
end

function M.toggle()
  shown = not shown
  define_highlights()
  local items = {}
  for _, document in ipairs(journal.documents()) do
    draw(document)
    for _, block in ipairs(hunks.pending_blocks(document.weave)) do
      items[#items + 1] = { bufnr = document.buf, lnum = M.line_of(document, block), col = 1, text = label(block) }
    end
  end
  if shown and #items > 0 then
    require("mcp_server.user.quickfix").push(nil, "Agents' changes", items)
  end
  notify.info(("review %s; %d pending"):format(shown and "on" or "off", #items))
end

---Goes to the next or previous pending hunk, on into other buffers and round to the start.
---@param direction 1|-1
function M.jump(direction)
  local stops = {}
  for _, document in ipairs(journal.documents()) do
    for _, block in ipairs(hunks.pending_blocks(document.weave)) do
      table.insert(stops, direction > 0 and #stops + 1 or 1, { buf = document.buf, line = M.line_of(document, block) })
    end
  end
  local buf, line = api.nvim_get_current_buf(), vim.fn.line(".")
  local stop = vim.iter(stops):find(function(candidate)
    return (candidate.buf == buf and candidate.line - line or candidate.buf - buf) * direction > 0
  end) or stops[1]
  if not stop then
    return notify.info("no pending hunks")
  end
  local windows = require("mcp_server.user.windows")
  windows.move_cursor(windows.show(stop.buf, "none", true), stop.line, 1)
end

return M
