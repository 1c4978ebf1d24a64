import type { Tool } from "./record.ts";

export const terminal: Tool[] = [];
