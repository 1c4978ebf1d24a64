import type { Tool } from "./record.ts";

export const lsp: Tool[] = [];
