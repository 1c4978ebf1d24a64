-- Tells servers what changed on disk. Neovim watches no files for them on most systems, and agents write files with
-- their own tools, so a server would go on answering from the copies that it read before.
local compat = require("mcp_server.compat")
local notifications = require("mcp_server.lsp.notifications")
local scan = require("mcp_server.lsp.file_watch.scan")
local servers = require("mcp_server.lsp.servers")

local M = {}

M.CREATED, M.CHANGED, M.DELETED = 1, 2, 3

-- The extensions of files that bear on one another.
local FAMILIES = {
  { "py", "pyi" },
  { "ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs" },
  { "c", "cc", "cpp", "cxx", unpack(servers.HEADERS) },
}

---@class mcp.FileEvent
---@field path string
---@field type 1|2|3
---@field at? number when it happened, if that was before now

---@class mcp.Survey
---@field extensions table<string, true> of the files in the listing
---@field dated boolean whether rewritten files matter too. TypeScript is late only with new ones
---@field calls table<mcp.Call, true> that have had their survey
---@field listing? mcp.Listing
---@field listed_at number
---@field running? boolean
---@field waiting function[] for the next survey, since a running one may have passed their change by
---@field too_large? table<string, true> the sessions that were told so

---@type table<vim.lsp.Client, mcp.Survey>
local surveys = setmetatable({}, { __mode = "k" })

---@param client vim.lsp.Client
---@param events mcp.FileEvent[]
function M.tell(client, events)
  local heard, changes, rearranged = notifications.to(client), {}, false
  local survey, now = surveys[client], notifications.now()
  for _, event in ipairs(events) do
    local at, extension, is_open = event.at or now, scan.extension(event.path), heard.sent[event.path] ~= nil
    if survey and survey.listing and survey.extensions[extension] and not event.at then
      local changed_at = scan.changed_at((vim.uv.fs_stat(event.path)))
      survey.listing[event.path] = changed_at and (survey.dated and changed_at or 0)
    end
    heard.written_at[extension] = math.max(at, heard.written_at[extension] or at)
    heard.closed_written_at = is_open and heard.closed_written_at or math.max(at, heard.closed_written_at)
    heard.appeared_at = event.type == M.CREATED and math.max(at, heard.appeared_at or at) or heard.appeared_at
    if event.type ~= M.CHANGED or not is_open then
      changes[#changes + 1] = { uri = vim.uri_from_fname(event.path), type = event.type }
    end
    rearranged = rearranged or event.type ~= M.CHANGED
  end
  if rearranged and client.root_dir and servers.is(client, "pyright") then
    -- It ignores the loss of a file that it has found missing by itself, and goes on resolving imports to it.
    changes[#changes + 1] = { uri = vim.uri_from_fname(client.root_dir), type = M.CREATED }
  end
  if #changes > 0 then
    heard.changed_at = now
    compat.notify(client, "workspace/didChangeWatchedFiles", { changes = changes })
  end
end

---@param survey mcp.Survey
---@param listing mcp.Listing
---@return mcp.FileEvent[]
local function differences(survey, listing)
  local events, now, seconds, microseconds = {}, notifications.now(), vim.uv.gettimeofday()
  local clock_offset = now - (assert(seconds) * 1000 + microseconds / 1000)
  for path, changed_at in pairs(listing) do
    local before = survey.listing[path]
    if before ~= changed_at and survey.extensions[scan.extension(path)] then
      -- A file that came with its folder keeps its old time, and a network drive has its own clock.
      local at = changed_at + clock_offset
      at = at > survey.listed_at and at < now and at or now
      events[#events + 1] = { path = path, type = before and M.CHANGED or M.CREATED, at = at }
    end
  end
  for path in pairs(survey.listing) do
    events[#events + 1] = not listing[path] and { path = path, type = M.DELETED, at = now } or nil
  end
  return events
end

---@param client vim.lsp.Client
---@param survey mcp.Survey
local function run(client, survey)
  local waiting, extensions, started = survey.waiting, vim.deepcopy(survey.extensions), notifications.now()
  survey.waiting, survey.running = {}, true
  for buf in pairs(client.attached_buffers) do
    local own = vim.api.nvim_buf_is_valid(buf) and scan.extension(vim.api.nvim_buf_get_name(buf)) or ""
    local family = vim.iter(FAMILIES):find(function(one)
      return vim.list_contains(one, own)
    end)
    for _, extension in ipairs(family or { own }) do
      extensions[extension] = extension ~= "" or nil
    end
  end
  local roots = vim.tbl_map(function(folder)
    return vim.fs.normalize(vim.uri_to_fname(folder.uri), { expand_env = false })
  end, client.workspace_folders or {})
  scan.gather(roots, extensions, survey.dated, function(listing)
    local events = listing and survey.listing and differences(survey, listing) or {}
    survey.listing, survey.extensions, survey.listed_at, survey.running = listing, extensions, started, false
    survey.too_large = not listing and {} or nil
    if not client.rpc.is_closing() then
      M.tell(client, events)
    end
    for _, callback in ipairs(waiting) do
      callback()
    end
    if #survey.waiting > 0 then
      run(client, survey)
    end
  end)
end

---Takes the first listing, which later ones are compared with.
---@param client vim.lsp.Client that has started
function M.begin(client)
  if not surveys[client] and servers.checks_code(client) then
    local dated, calls = not servers.is_typescript(client), setmetatable({}, { __mode = "k" })
    surveys[client] = { extensions = {}, dated = dated, calls = calls, listed_at = 0, waiting = {} }
    run(client, surveys[client])
  end
end

---Returns once the server has been told of all that changed on disk before the call.
---@param inquiry mcp.Inquiry
function M.await(inquiry)
  local client, call = inquiry.client, inquiry.call
  M.begin(client)
  local survey = surveys[client]
  if survey and not survey.too_large and not survey.calls[call] then
    inquiry:await(function(resume)
      table.insert(survey.waiting, resume)
      if not survey.running then
        run(client, survey)
      end
    end)
    survey.calls[call] = true
  end
  if survey and survey.too_large and survey.dated and not survey.too_large[call.session] then
    survey.too_large[call.session] = true
    local notice = "The workspace of %s is too large to watch. Read a file here after changing it with other tools."
    call:notice(notice:format(client.name))
  end
end

return M
