-- The user's answers to agents' work: accept, reject and undo.
local errors = require("mcp_server.errors")
local hunks = require("mcp_server.review.hunks")
local journal = require("mcp_server.review.journal")
local notify = require("mcp_server.user.notify")
local review = require("mcp_server.ui.review")
local undo = require("mcp_server.edit.undo")

local M = {}

---@class mcp.Scope
---@field all 0|1 every hunk in every buffer
---@field line1 integer
---@field line2 integer

---@param count integer
---@return string
local function counted(count)
  return ("%d hunk%s"):format(count, count == 1 and "" or "s")
end

---@param scope mcp.Scope
---@return { document: mcp.Document, blocks: mcp.Block[] }[]
local function choose(scope)
  local chosen = {}
  for _, document in ipairs(journal.documents()) do
    local blocks = hunks.pending_blocks(document.weave)
    if scope.all == 0 then
      blocks = vim.tbl_filter(function(block)
        local line = review.line_of(document, block)
        return line <= scope.line2 and math.max(line, block.last) >= scope.line1
      end, document.buf == vim.api.nvim_get_current_buf() and blocks or {})
    end
    chosen[#chosen + 1] = #blocks > 0 and { document = document, blocks = blocks } or nil
  end
  return chosen
end

---@param scope mcp.Scope
---@return string
local function none_found(scope)
  return scope.all == 1 and "no pending hunks" or "no pending hunk here; :McpServerReview shows them"
end

---@param scope mcp.Scope
function M.accept(scope)
  local count = 0
  for _, choice in ipairs(choose(scope)) do
    for _, block in ipairs(choice.blocks) do
      hunks.judge(choice.document.weave, block.hunks, "accepted")
      for _, hunk in ipairs(block.hunks) do
        hunk.change.verdict = hunk.change.verdict or "accepted"
      end
    end
    count = count + #choice.blocks
    journal.touch(choice.document)
  end
  for _, change in ipairs(scope.all == 1 and journal.list() or {}) do
    change.verdict = change.verdict or "accepted"
    -- Files that were saved and closed have hunks too.
    for _, file in ipairs(change.files) do
      if file.document and not file.document.attached then
        hunks.judge(file.document.weave, vim.tbl_filter(hunks.is_applied, file.hunks), "accepted")
      end
    end
  end
  journal.notify()
  notify.info(count > 0 and "accepted " .. counted(count) or none_found(scope))
end

---@param scope mcp.Scope
function M.reject(scope)
  local total, rejected, on_disk, failure = 0, 0, false, nil
  for _, choice in ipairs(choose(scope)) do
    local ok, count, saved = pcall(undo.reject, choice.document, choice.blocks)
    if ok then
      total, rejected, on_disk = total + #choice.blocks, rejected + count, on_disk or saved
    else
      failure = errors.describe(count)
    end
  end
  local parts = {}
  parts[#parts + 1] = rejected > 0 and "rejected " .. counted(rejected) or nil
  parts[#parts + 1] = on_disk and "the text had been saved, so :write to remove it" or nil
  parts[#parts + 1] = total > rejected and ("kept %s changed since; edit or accept"):format(counted(total - rejected))
    or nil
  parts[#parts + 1] = failure
  local show = (on_disk or total > rejected or failure) and notify.warn or notify.info
  show(#parts > 0 and table.concat(parts, "; ") or none_found(scope))
end

---@param argument string a change's id, or "" for the last
function M.undo(argument)
  if not argument:match("^%d*$") then
    return notify.error(("%s is not a change id; :McpServerReview shows them"):format(argument))
  end
  ---@async
  local ok, problem = pcall(function()
    local change = argument == "" and undo.last_undoable() or argument ~= "" and journal.get(tonumber(argument) or 0)
    if not change then
      return notify.info("no change to undo")
    end
    local was_on_disk = undo.is_on_disk(change)
    local outcome = undo.undo_for_user(change)
    local text = ("undid change %d in %d file%s"):format(change.id, #outcome.files, #outcome.files == 1 and "" or "s")
    if was_on_disk and not outcome.saved then
      return notify.warn(text .. "; it had been saved, so :wall to remove it")
    end
    notify.info(text)
  end)
  if not ok then
    notify.error(errors.without_remedy(problem))
  end
end

return M
