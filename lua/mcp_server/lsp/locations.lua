-- Definitions, references, calls and hover text, with nothing in them from a file that the agent may not read.
local compat = require("mcp_server.compat")
local disk = require("mcp_server.files.disk")
local errors = require("mcp_server.errors")
local file_operations = require("mcp_server.buffer.file_operations")
local lsp_clients = require("mcp_server.lsp.clients")
local permissions = require("mcp_server.permissions")
local positions = require("mcp_server.lsp.positions")
local request_all = require("mcp_server.lsp.request_all")
local text = require("mcp_server.text")

local M = {}

local MAX_TEXT_BYTES = 200
-- More than fit in one result. Only these have their files read.
local PAGE = 1000

local METHODS = {
  definition = "textDocument/definition",
  declaration = "textDocument/declaration",
  type_definition = "textDocument/typeDefinition",
  implementation = "textDocument/implementation",
  references = "textDocument/references",
  incoming_calls = "textDocument/prepareCallHierarchy",
  outgoing_calls = "textDocument/prepareCallHierarchy",
}

---@param uri string
---@return string? path nil for a document that is not a file, such as a class in an archive
function M.path_of(uri)
  return uri:find("^file:") and vim.fs.normalize(vim.uri_to_fname(uri), { expand_env = false }) or nil
end

---@param result? table a location, or a list of locations or links
---@return lsp.Location[]
local function as_locations(result)
  return vim.tbl_map(function(one)
    return { uri = one.uri or one.targetUri, range = one.targetSelectionRange or one.range }
  end, result and (result.uri and { result } or result) or {})
end

---@param inquiry mcp.Inquiry
---@param items lsp.CallHierarchyItem[]
---@param incoming boolean
---@return lsp.Location[]? places where the calls are made, or else the functions that are called
---@return lsp.ResponseError?
local function calls_of(inquiry, items, incoming)
  local found = {}
  for _, item in ipairs(items) do
    local method = incoming and "callHierarchy/incomingCalls" or "callHierarchy/outgoingCalls"
    local calls, problem = inquiry:ask(method, { item = item })
    if problem then
      return nil, problem
    end
    for _, one in ipairs(calls or {}) do
      local other = one.from or one.to
      for _, range in ipairs(incoming and #one.fromRanges > 0 and one.fromRanges or { other.selectionRange }) do
        found[#found + 1] = { uri = other.uri, range = range }
      end
    end
  end
  return found
end

---Makes a check that gives the path of each location that the agent may see, and tells it of the others.
---@param call mcp.Call
---@return fun(uri: string): string?
function M.gate(call)
  local refusal, known = permissions.path_filter(), {}
  return function(uri)
    if known[uri] == nil then
      local path = M.path_of(uri)
      known[uri] = path and not refusal(path) and path or false
      if not known[uri] then
        call:notice("Some results are left out: they are not in files, or in files that you may not read.")
      end
    end
    return known[uri] or nil
  end
end

---@param call mcp.Call
---@param answers mcp.Answer[]
---@return { path: string, line: integer, character: integer, encoding: string }[]
local function merged(call, answers)
  local allowed, places, first_on_line = M.gate(call), {}, {}
  for _, answer in ipairs(answers) do
    local seen = {}
    for _, location in ipairs(answer.result) do
      local path, start = allowed(location.uri), location.range.start
      -- Servers may count columns differently, so only one of them is heard on each line.
      local line = path and path .. ":" .. start.line
      if line and (first_on_line[line] or answer) == answer and not seen[line .. ":" .. start.character] then
        first_on_line[line], seen[line .. ":" .. start.character] = answer, true
        local encoding = answer.client.offset_encoding
        places[#places + 1] = { path = path, line = start.line + 1, character = start.character, encoding = encoding }
      end
    end
  end
  table.sort(places, function(a, b)
    if a.path ~= b.path then
      return a.path < b.path
    end
    return a.line < b.line or (a.line == b.line and a.character < b.character)
  end)
  return places
end

---@param call mcp.Call
---@param buf integer
---@param args table<string, any>
---@return { items: table[], total: integer }
function M.find(call, buf, args)
  local method, kind = METHODS[args.kind], args.kind
  -- Most languages do not tell a declaration from a definition, and their servers offer only the latter.
  if kind == "declaration" and #lsp_clients.offering(call, buf, method) == 0 then
    method = METHODS.definition
  end
  local clients = lsp_clients.need(call, buf, method)
  return request_all.until_fresh(function()
    local position = positions.resolve(call, buf, args)
    local ticks = request_all.ticks()
    local answers = request_all.ask(call, clients, function(inquiry)
      request_all.await_project(call, inquiry, buf)
      local more = kind == "references" and { context = { includeDeclaration = true } } or nil
      local result, problem = inquiry:ask(method, positions.params(inquiry.client, position, more))
      if result and vim.endswith(kind, "_calls") then
        return calls_of(inquiry, result, kind == "incoming_calls")
      end
      return as_locations(result), problem
    end)
    if request_all.has_changed(buf, position.tick) then
      return nil, buf
    end
    local places, items, lines_of = merged(call, answers), {}, {}
    local offset = args.offset or 0
    for _, place in ipairs(vim.list_slice(places, offset + 1, offset + PAGE)) do
      local open = file_operations.loaded_buffer(place.path)
      if open and ticks[open] and request_all.has_changed(open, ticks[open]) then
        return nil, open
      end
      lines_of[place.path] = lines_of[place.path] or not open and disk.lines_of(place.path) or {}
      local line = open and positions.line_text(open, place.line) or lines_of[place.path][place.line] or ""
      local column = compat.to_bytes(line, place.encoding, place.character) + 1
      local shown = text.truncate(vim.trim(line), MAX_TEXT_BYTES)
      items[#items + 1] = { path = place.path, line = place.line, column = column, text = shown }
    end
    return { items = items, total = #places }
  end)
end

---@param call mcp.Call
---@param buf integer
---@param args table<string, any>
---@return string markdown
function M.hover(call, buf, args)
  local clients = lsp_clients.need(call, buf, "textDocument/hover")
  return request_all.until_fresh(function()
    local position = positions.resolve(call, buf, args)
    local answers = request_all.ask(call, clients, function(inquiry)
      request_all.await_project(call, inquiry, buf)
      local params = positions.params(inquiry.client, position)
      local hover, problem = inquiry:ask("textDocument/hover", params)
      local lines = hover and vim.lsp.util.convert_input_to_markdown_lines(hover.contents) or {}
      local markdown = vim.trim(table.concat(lines, "\n"))
      if markdown == "" then
        return nil, problem
      end
      local traceable = compat.supports(inquiry.client, METHODS.definition, buf)
      return { markdown, sources = as_locations(traceable and inquiry:ask(METHODS.definition, params) or nil) }
    end)
    if request_all.has_changed(buf, position.tick) then
      return nil, buf
    end
    local parts, refusal = {}, permissions.path_filter()
    for index, answer in ipairs(answers) do
      -- Hover text quotes the declaration, with its value and its comment.
      for _, source in ipairs(answer.result.sources) do
        local path = M.path_of(source.uri)
        if path and refusal(path) then
          errors.raise("PATH_NOT_ALLOWED", "That symbol is declared in a file that you may not read. %s", refusal(path))
        end
      end
      parts[index] = answer.result[1]
    end
    return table.concat(parts, "\n\n---\n\n")
  end)
end

return M
