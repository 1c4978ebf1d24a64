export async function lsp() {}
