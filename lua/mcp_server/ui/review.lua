-- The inline review: pending hunks drawn with extmarks, which the user can type around.
local events = require("mcp_server.events")
local notify = require("mcp_server.user.notify")
local review = require("mcp_server.review")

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

---@param block mcp.PendingHunk
---@return string
local function label(block)
  return ("%s, change %d: +%d -%d"):format(block.change.client, block.change.id, #block.new, #block.old)
end

---@return mcp.Document[]
local function loaded_files()
  local list = vim.tbl_filter(function(document)
    return document.buf ~= nil
  end, review.files())
  table.sort(list, function(a, b)
    return a.buf < b.buf
  end)
  return list
end

---@param document mcp.Document
---@param block mcp.PendingHunk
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
  if not (document.buf and review.find(document.buf)) then
    return
  end
  api.nvim_buf_clear_namespace(document.buf, namespace, 0, -1)
  for _, block in ipairs(shown and review.hunks(document) or {}) do
    draw_old_lines(document, block)
    if block.last > block.first then
      local lines = { end_row = block.last, hl_group = "McpServerAdd", hl_eol = true, strict = false }
      api.nvim_buf_set_extmark(document.buf, namespace, block.first, 0, lines)
    end
  end
end

events.on("review_changed", function(changed)
  for _, document in ipairs(shown and changed or {}) do
    draw(document)
  end
end)

function M.show()
  if not shown then
    shown = true
    define_highlights()
    vim.schedule(function()
      vim.tbl_map(draw, loaded_files())
    end)
  end
end

function M.toggle()
  shown = not shown
  define_highlights()
  local items = {}
  for _, document in ipairs(loaded_files()) do
    draw(document)
    for _, block in ipairs(review.hunks(document)) do
      items[#items + 1] = { bufnr = document.buf, lnum = review.line_of(document, block), col = 1, text = label(block) }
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
  for _, document in ipairs(loaded_files()) do
    for _, block in ipairs(review.hunks(document)) do
      table.insert(
        stops,
        direction > 0 and #stops + 1 or 1,
        { buf = document.buf, line = review.line_of(document, block) }
      )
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
