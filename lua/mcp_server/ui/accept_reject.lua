-- The user's answers to agents' work: accept, reject and undo.
local changes = require("mcp_server.review.changes")
local errors = require("mcp_server.errors")
local notify = require("mcp_server.user.notify")
local overlaps = require("mcp_server.edit.overlaps")
local reject = require("mcp_server.edit.reject")
local review = require("mcp_server.review")
local select = require("mcp_server.review.select")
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
---@return mcp.Choice[]
local function choose(scope)
  if scope.all == 1 then
    return select.all()
  end
  return select.range(vim.api.nvim_get_current_buf(), scope.line1, scope.line2)
end

---@param scope mcp.Scope
---@return string
local function none_found(scope)
  return scope.all == 1 and "no pending hunks" or "no pending hunk here; :McpServerReview shows them"
end

---@param scope mcp.Scope
function M.accept(scope)
  local count = review.accept(choose(scope))
  -- Taking an overlap replaces the user's own lines, so it must be pointed at.
  if scope.all == 0 then
    count = count + overlaps.take(vim.api.nvim_get_current_buf(), scope.line1, scope.line2)
  end
  notify.info(count > 0 and "accepted " .. counted(count) or none_found(scope))
end

---@param scope mcp.Scope
function M.reject(scope)
  local buf = vim.api.nvim_get_current_buf()
  local left = scope.all == 1 and overlaps.leave_all() or overlaps.leave(buf, scope.line1, scope.line2)
  local outcome = reject.reject(choose(scope), {})
  outcome.rejected = outcome.rejected + left
  local rejected, total, on_disk = outcome.rejected, outcome.rejected + outcome.kept, outcome.unsaved
  local failure = outcome.failures[1] and errors.without_remedy(outcome.failures[1])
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
  local ok, problem = pcall(function()
    local change = argument == "" and undo.last_change() or argument ~= "" and changes.get(tonumber(argument) or 0)
    if not change then
      return notify.info("no change to undo")
    end
    local outcome = undo.for_user({ change })
    local text = ("undid change %d in %d file%s"):format(change.id, #outcome.files, #outcome.files == 1 and "" or "s")
    if outcome.was_on_disk then
      return notify.warn(text .. "; it had been saved, so :wall to remove it")
    end
    notify.info(text)
  end)
  if not ok then
    notify.error(errors.without_remedy(problem))
  end
end

return M
