import type { Tool } from "./record.ts";

export const context: Tool[] = [];
