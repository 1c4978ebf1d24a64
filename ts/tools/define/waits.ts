import type { ToolContext } from "./record.ts";

/** A tool's arguments for Lua, with the command line's default waits. */
export function withWaits(args: { wait_ms?: number; [name: string]: unknown }, { defaults }: ToolContext): object {
  return { ...args, wait_ms: args.wait_ms ?? defaults.diagnosticsWaitMs, lsp_wait_ms: defaults.lspWaitMs };
}
