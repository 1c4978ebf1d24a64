-- Tells servers what changed on disk. Neovim watches no files for them on most systems, and agents write files with
-- their own tools, so a server would go on answering from the copies that it read before.
local async = require("mcp_server.call.async")
local compat = require("mcp_server.compat")
local notifications = require("mcp_server.lsp.notifications")
local scan = require("mcp_server.lsp.file_watch.scan")
local servers = require("mcp_server.lsp.servers")

local M = {}

M.CREATED, M.CHANGED, M.DELETED = 1, 2, 3

---@class mcp.FileEvent
---@field path string
---@field type 1|2|3
---@field at? number when it happened, if that was before now

---@class mcp.WatchState
---@field extensions table<string, true> of the files in the listing
---@field dated boolean whether rewritten files matter too. TypeScript is late only with new ones
---@field calls table<mcp.Call, true> that have had their scan
---@field listing? mcp.Listing
---@field listed_at number
---@field running? boolean
---@field waiting function[] for the next scan, since a running one may have passed their change by
---@field too_large? table<string, true> the sessions that were told so

---@type table<vim.lsp.Client, mcp.WatchState>
local watches = setmetatable({}, { __mode = "k" })

---@param client vim.lsp.Client
---@param events mcp.FileEvent[]
function M.tell(client, events)
  local state, changes, rearranged = notifications.to(client), {}, false
  local watched, now = watches[client], async.now()
  for _, event in ipairs(events) do
    local at, extension, is_open = event.at or now, scan.extension(event.path), state.sent[event.path] ~= nil
    if watched and watched.listing and watched.extensions[extension] and not event.at then
      local changed_at = scan.changed_at((vim.uv.fs_stat(event.path)))
      watched.listing[event.path] = changed_at and (watched.dated and changed_at or 0)
    end
    state.written_at[extension] = math.max(at, state.written_at[extension] or at)
    state.closed_written_at = is_open and state.closed_written_at or math.max(at, state.closed_written_at)
    state.appeared_at = event.type == M.CREATED and math.max(at, state.appeared_at or at) or state.appeared_at
    if event.type ~= M.CHANGED or not is_open then
      changes[#changes + 1] = { uri = vim.uri_from_fname(event.path), type = event.type }
    end
    rearranged = rearranged or event.type ~= M.CHANGED
  end
  local add_events = servers.record(client).add_file_events
  if rearranged and add_events then
    add_events(client, changes)
  end
  if #changes > 0 then
    state.changed_at = now
    compat.notify(client, "workspace/didChangeWatchedFiles", { changes = changes })
  end
end

---@param watched mcp.WatchState
---@param listing mcp.Listing
---@return mcp.FileEvent[]
local function differences(watched, listing)
  local events, now, seconds, microseconds = {}, async.now(), vim.uv.gettimeofday()
  local clock_offset = now - (assert(seconds) * 1000 + microseconds / 1000)
  for path, changed_at in pairs(listing) do
    local before = watched.listing[path]
    if before ~= changed_at and watched.extensions[scan.extension(path)] then
      -- A file that came with its folder keeps its old time, and a network drive has its own clock.
      local at = changed_at + clock_offset
      at = at > watched.listed_at and at < now and at or now
      events[#events + 1] = { path = path, type = before and M.CHANGED or M.CREATED, at = at }
    end
  end
  for path in pairs(watched.listing) do
    events[#events + 1] = not listing[path] and { path = path, type = M.DELETED, at = now } or nil
  end
  return events
end

---@param client vim.lsp.Client
---@param watched mcp.WatchState
local function run(client, watched)
  local waiting, extensions, started = watched.waiting, vim.deepcopy(watched.extensions), async.now()
  watched.waiting, watched.running = {}, true
  for buf in pairs(client.attached_buffers) do
    local own = vim.api.nvim_buf_is_valid(buf) and scan.extension(vim.api.nvim_buf_get_name(buf)) or ""
    local record = vim.iter(servers.RECORDS):find(function(one)
      return vim.list_contains(one.extensions or {}, own)
    end)
    for _, extension in ipairs(record and record.extensions or { own }) do
      extensions[extension] = extension ~= "" or nil
    end
  end
  local roots = vim.tbl_map(function(folder)
    return vim.fs.normalize(vim.uri_to_fname(folder.uri), { expand_env = false })
  end, client.workspace_folders or {})
  scan.gather(roots, extensions, watched.dated, function(listing)
    local events = listing and watched.listing and differences(watched, listing) or {}
    watched.listing, watched.extensions, watched.listed_at, watched.running = listing, extensions, started, false
    watched.too_large = not listing and {} or nil
    if not compat.has_stopped(client) then
      M.tell(client, events)
    end
    for _, callback in ipairs(waiting) do
      callback()
    end
    if #watched.waiting > 0 then
      run(client, watched)
    end
  end)
end

---Takes the first listing, which later ones are compared with.
---@param client vim.lsp.Client that has started
function M.begin(client)
  if not watches[client] and servers.checks_code(client) then
    local dated, calls = not servers.record(client).rereads_files, setmetatable({}, { __mode = "k" })
    watches[client] = { extensions = {}, dated = dated, calls = calls, listed_at = 0, waiting = {} }
    run(client, watches[client])
  end
end

---Returns once the server has been told of all that changed on disk before the call.
---@async
---@param requester mcp.Requester
function M.await(requester)
  local client, call = requester.client, requester.call
  M.begin(client)
  local watched = watches[client]
  if watched and not watched.too_large and not watched.calls[call] then
    async.await(function(resume)
      table.insert(watched.waiting, resume)
      if not watched.running then
        run(client, watched)
      end
    end)
    watched.calls[call] = true
  end
  if watched and watched.too_large and watched.dated and not watched.too_large[call.session] then
    watched.too_large[call.session] = true
    local notice = "The workspace of %s is too large to watch. Read a file here after changing it with other tools."
    call:notice(notice:format(client.name))
  end
end

return M
