import type { Tool } from "./record.ts";

export const research: Tool[] = [];
