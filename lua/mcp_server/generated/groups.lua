-- Generated from the records in ts/tools by `npm run docs`. Do not edit.
-- stylua: ignore
return { all = { "core", "edit", "lsp", "context", "execute", "custom", "research" }, default = { "core", "edit", "lsp", "context", "execute" } }
