-- Everything that differs between Neovim 0.10, 0.11 and 0.12, and every use of their private fields.
-- A later version may lack such a field, so it is probed. Version numbers only select workarounds for older ones.
local M = {}

local has_0_11 = vim.fn.has("nvim-0.11") == 1
local has_0_12 = vim.fn.has("nvim-0.12") == 1

---Whether nvim_buf_set_text() takes a line at the edge of a manual fold out of that fold.
M.set_text_shrinks_folds = not has_0_12

---Whether a terminal's "Process exited" line is drawn by a TermClose autocommand.
M.exit_line_needs_event = has_0_12

---Whether the output of `:messages` can be captured while a UI draws the messages.
M.captures_ext_messages = has_0_12

---@param argv string[]
---@param options table as for jobstart()
---@return integer channel of a terminal in the current buffer
function M.open_terminal(argv, options)
  if has_0_11 then
    return vim.fn.jobstart(argv, vim.tbl_extend("force", options, { term = true }))
  end
  ---@diagnostic disable-next-line: deprecated
  return vim.fn.termopen(argv, options)
end

---@diagnostic disable-next-line: deprecated, undefined-field
M.diff = vim.text and vim.text.diff or vim.diff

---@param line string
---@param encoding string "utf-8", "utf-16" or "utf-32"
---@param units integer
---@return integer bytes the same offset in bytes, at most the line's length
function M.to_bytes(line, encoding, units)
  if encoding == "utf-8" or units == 0 then
    return math.min(units, #line)
  end
  ---@type function
  local convert = vim.str_byteindex
  local ok, bytes
  if has_0_11 then
    ok, bytes = pcall(convert, line, encoding, units)
  else
    ok, bytes = pcall(convert, line, units, encoding == "utf-16")
  end
  return ok and bytes or #line
end

---@param line string
---@param encoding string
---@param bytes integer
---@return integer units the same offset in the encoding's units
function M.to_units(line, encoding, bytes)
  bytes = math.min(bytes, #line)
  ---@type function
  local convert = vim.str_utfindex
  if encoding == "utf-8" then
    return bytes
  elseif has_0_11 then
    return (convert(line, encoding, bytes))
  end
  return (select(encoding == "utf-16" and 2 or 1, convert(line, bytes)))
end

---@param client any a vim.lsp.Client, whose functions became methods in 0.11
---@param method string
---@param buf? integer
---@return boolean
function M.supports(client, method, buf)
  if has_0_11 then
    return client:supports_method(method, buf)
  end
  return client.supports_method(method, { bufnr = buf })
end

---@param client any
---@param method string
---@param params table
function M.notify(client, method, params)
  if has_0_11 then
    client:notify(method, params)
  else
    client.notify(method, params)
  end
end

---Sends the text changes that Neovim is holding back from a server.
---@param client vim.lsp.Client
function M.flush(client)
  local found, tracking = pcall(require, "vim.lsp._changetracking")
  if found and tracking.flush then
    tracking.flush(client)
  else
    -- Any notification flushes, and servers must ignore one of this form.
    M.notify(client, "$/flush", vim.empty_dict())
  end
end

---0.10 raises an error, and so a prompt, when highlights arrive for a buffer that has been wiped out.
---@param buf integer
function M.drop_semantic_tokens(buf)
  ---@type any
  local tokens = not has_0_11 and package.loaded["vim.lsp.semantic_tokens"]
  for _, client in ipairs(tokens and vim.lsp.get_clients() or {}) do
    tokens.stop(buf, client.id)
  end
end

---@param buf? integer
---@return vim.lsp.Client[] clients those that are still starting included
function M.clients(buf)
  return vim.lsp.get_clients({ bufnr = buf, _uninitialized = true })
end

---@param client vim.lsp.Client
---@return boolean
function M.has_stopped(client)
  return client.rpc.is_closing()
end

---Goes past Client:request(), whose requests Neovim cancels when it makes one of the same kind.
---@param client vim.lsp.Client
---@param method string
---@param params table
---@param on_answer fun(problem?: lsp.ResponseError, result: any) not called for the answer "cancelled"
---@param on_reply function called for every answer, before `on_answer`
---@return function? cancel nil if the request could not be sent
function M.request(client, method, params, on_answer, on_reply)
  local sent, id = client.rpc.request(method, params, on_answer, on_reply)
  if sent then
    return function()
      client.rpc.notify("$/cancelRequest", { id = id })
    end
  end
end

---@param client vim.lsp.Client
---@return table<any, any> titles of the work that the server has begun and not ended, by token
function M.pending_progress(client)
  return client.progress and client.progress.pending or {}
end

---@param client any
---@param method string
---@return lsp.Registration[] registrations that the server has made since it started
function M.registrations(client, method)
  local found = {}
  for _, list in
    pairs(has_0_11 and client.registrations or vim.tbl_get(client, "dynamic_capabilities", "capabilities") or {})
  do
    for _, registration in ipairs(list) do
      found[#found + 1] = registration.method == method and registration or nil
    end
  end
  return found
end

---@param client any
---@param buf integer
---@return { identifier?: string, interFileDependencies?: boolean }[] providers of pull diagnostics for the buffer
function M.diagnostic_providers(client, buf)
  local declared = client.server_capabilities.diagnosticProvider
  local providers = { type(declared) == "table" and declared or nil }
  local registered = M.registrations(client, "textDocument/diagnostic")
  if has_0_12 and client._get_registrations then
    registered = client:_get_registrations("diagnosticProvider", buf) or {}
  end
  for _, registration in ipairs(registered) do
    local options = registration.registerOptions
    providers[#providers + 1] = type(options) == "table" and options or {}
  end
  return providers
end

---@param buf integer
---@return integer version that Neovim last gave the buffer's text
function M.document_version(buf)
  local versions = vim.lsp.util.buf_versions
  if versions then
    return versions[buf]
  end
  return vim.api.nvim_buf_get_changedtick(buf)
end

---@param client vim.lsp.Client
---@param buf integer
---@return lsp.TextDocumentItem item as Neovim sends it when it opens the buffer
function M.document_item(client, buf)
  local line_end = ({ dos = "\r\n", mac = "\r" })[vim.bo[buf].fileformat] or "\n"
  local text = table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, true), line_end)
  return {
    uri = vim.uri_from_bufnr(buf),
    version = M.document_version(buf),
    languageId = client.get_language_id(buf, vim.bo[buf].filetype),
    text = vim.bo[buf].endofline and text .. line_end or text,
  }
end

---@return table<string, { filetypes?: string[], cmd?: string[]|function }> configs of vim.lsp.enable(), which 0.10 lacks, by name
function M.enabled_servers()
  local configs = {}
  ---@type any
  local lsp = vim.lsp
  for name in pairs(has_0_11 and lsp._enabled_configs or {}) do
    configs[name] = lsp.config[name]
  end
  return configs
end

---@param namespace integer of vim.diagnostic
---@return boolean
function M.is_lsp_namespace(namespace)
  return (vim.diagnostic.get_namespace(namespace).name or ""):find("^n?vim%.lsp%.") ~= nil
end

return M
