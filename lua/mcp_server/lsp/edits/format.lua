-- The edits that format a buffer, from conform.nvim or else a language server. The buffer itself is not touched.
local async = require("mcp_server.call.async")
local errors = require("mcp_server.errors")
local lsp_clients = require("mcp_server.lsp.clients")
local positions = require("mcp_server.lsp.positions")
local request_all = require("mcp_server.lsp.request_all")
local text = require("mcp_server.text")
local text_edits = require("mcp_server.lsp.edits.text_edits")
local ticks = require("mcp_server.buffer.ticks")

local api = vim.api
local M = {}

local FORMATTER_MS = 10000

---@async
---@param call mcp.Call
---@param buf integer
---@return mcp.Edit[]? edits nil if conform.nvim has no formatter for the buffer
---@return string? formatter
local function by_conform(call, buf)
  local installed, conform = pcall(require, "conform")
  local listed = installed and (conform.list_formatters_to_run or conform.list_formatters)(buf) or {}
  local names = vim.tbl_map(function(formatter)
    return formatter.name
  end, listed)
  if #names == 0 then
    return nil
  end
  local formatter, lines = table.concat(names, ", "), api.nvim_buf_get_lines(buf, 0, -1, true)
  local answer = async.await(function(resume)
    conform.format_lines(
      names,
      vim.list_slice(lines),
      { bufnr = buf, async = true, quiet = true },
      function(problem, new)
        resume({ problem = problem, lines = new })
      end
    )
  end, call:fit(call.args.lsp_wait_ms or FORMATTER_MS))
  if not answer then
    errors.raise("TIMEOUT", "%s did not finish in time. Nothing was changed.", formatter)
  elseif answer.problem or not answer.lines then
    local reason = text.truncate(errors.describe(answer.problem or "no output"), 1000)
    errors.raise("EDITOR_ERROR", "%s failed, and nothing was changed. Check the syntax. %s", formatter, reason)
  end
  return text.diff(lines, answer.lines), formatter
end

---@async
---@param call mcp.Call
---@param buf integer
---@param tick integer
---@param range? integer[]
---@return mcp.Edit[] edits
---@return string formatter
---@return boolean ranged whether the server kept to the range
local function by_server(call, buf, tick, range)
  local method = "textDocument/rangeFormatting"
  local clients = range and lsp_clients.offering(call, buf, method) or {}
  local ranged = #clients > 0
  if not ranged then
    method = "textDocument/formatting"
    clients = lsp_clients.need(call, buf, method)
  end
  local options = vim.bo[buf]
  local tab_size = options.shiftwidth > 0 and options.shiftwidth or options.tabstop
  ---@async
  local answer = request_all.ask(call, clients, function(requester)
    return requester:ask(method, {
      textDocument = { uri = vim.uri_from_bufnr(buf) },
      options = { tabSize = tab_size, insertSpaces = options.expandtab },
      range = ranged and range and {
        start = { line = range[1] - 1, character = 0 },
        ["end"] = positions.for_server(requester.client, buf, range[2]),
      } or nil,
    })
  end)[1]
  if not answer or ticks.has_changed(buf, tick) then
    return {}, lsp_clients.names(clients), ranged
  end
  return text_edits.by_line(buf, answer.result, answer.client.offset_encoding), answer.client.name, ranged
end

---@param edits mcp.Edit[]
---@param range integer[]
---@return mcp.Edit[]
local function within(edits, range)
  local kept = {}
  for _, edit in ipairs(edits) do
    local first, last = math.max(edit.first, range[1] - 1), math.min(edit.last, range[2])
    if #edit.lines == edit.last - edit.first then
      -- Line for line, so the part outside the range can be left.
      local lines = text.slice(edit.lines, first - edit.first, last - edit.first)
      kept[#kept + 1] = first < last and { first = first, last = last, lines = lines } or nil
    elseif edit.first < range[2] and math.max(edit.last, edit.first + 1) >= range[1] then
      kept[#kept + 1] = edit
    end
  end
  return kept
end

---@async
---@param call mcp.Call
---@param buf integer
---@param range? integer[] first and last line
---@return mcp.FilePlan plan with no edits if the text is formatted already
---@return string formatter
function M.plan(call, buf, range)
  local tick = api.nvim_buf_get_changedtick(buf)
  local edits, formatter = by_conform(call, buf)
  local ranged = false
  if not edits then
    edits, formatter, ranged = by_server(call, buf, tick, range)
  end
  if ticks.has_changed(buf, tick) then
    ticks.raise_stale(buf)
  end
  return { buf = buf, tick = tick, edits = range and not ranged and within(edits, range) or edits }, assert(formatter)
end

return M
