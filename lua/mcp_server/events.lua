-- How a lower layer tells a higher one that something happened, without importing it.
local M = {}

---Each event is described where it is emitted.
---@type table<string, function[]>
local listeners = {}

---@param name string
---@param listener function is called with the arguments of `emit`
---@return function remove
function M.on(name, listener)
  -- The list is replaced, never changed, so a listener may add or remove one while `emit` runs.
  listeners[name] = vim.list_extend(vim.list_slice(listeners[name] or {}), { listener })
  return function()
    listeners[name] = vim.tbl_filter(function(other)
      return other ~= listener
    end, listeners[name])
  end
end

---Calls the event's listeners at once, in the order in which they were added.
---@param name string
---@param ... any
function M.emit(name, ...)
  for _, listener in ipairs(listeners[name] or {}) do
    listener(...)
  end
end

return M
