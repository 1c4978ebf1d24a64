-- The name of each severity in results, by its number in the LSP and in vim.diagnostic.
return { "error", "warn", "info", "hint" }
