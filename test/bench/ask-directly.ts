/** Replaces some text, and waits for each server's verdict with nothing of ours in between. */
export const ASK_DIRECTLY = `
  local old, new, broken, save = ...
  local uri, waiting, listens = vim.uri_from_bufnr(0), 0, false
  local row = vim.fn.search("\\\\V" .. old, "nw")
  vim.fn.setline(row, (vim.fn.getline(row):gsub(vim.pesc(old), new)))
  for _, client in ipairs(vim.lsp.get_clients({ bufnr = 0 })) do
    local function ask(method, params)
      waiting = waiting + 1
      client.rpc.request(method, params, function() waiting = waiting - 1 end)
    end
    require("vim.lsp._changetracking").flush(client)
    if client.name == "ts_ls" or client.name == "vtsls" then
      for _, kind in ipairs({ "syntacticDiagnosticsSync", "semanticDiagnosticsSync" }) do
        local arguments = { kind, { file = vim.api.nvim_buf_get_name(0) } }
        ask("workspace/executeCommand", { command = "typescript.tsserverRequest", arguments = arguments })
      end
    elseif client.name == "jdtls" then
      ask("workspace/executeCommand", { command = "java.project.refreshDiagnostics", arguments = { uri, "thisFile", false, true } })
    elseif save then
      waiting = waiting + 1
      vim.api.nvim_create_autocmd("LspProgress", { pattern = "end", callback = function(event)
        if tostring(event.data.params.token):find("flycheck") then
          waiting = waiting - 1
          return true
        end
      end })
      vim.cmd("silent write")
    elseif vim.list_contains({ "lua_ls", "clangd", "yamlls", "bashls" }, client.name) then
      listens = true
    else
      ask("textDocument/diagnostic", { textDocument = { uri = uri } })
    end
  end
  assert(vim.wait(30000, function()
    return waiting == 0 and (not listens or (#vim.diagnostic.get(0, { severity = { min = 2 } }) > 0) == broken)
  end, 1))`;
