import type * as z from "zod";
import type { Problem } from "../../errors.ts";
import type { Editor } from "../../nvim/protocol.ts";

export type Group = "core" | "edit" | "lsp" | "context" | "execute" | "custom" | "research";

/**
 * `read` only reads. `show` changes what the user sees, but no text or file.
 * `change` may change or discard text or files, or run code.
 */
export type Effect = "read" | "show" | "change";

/** Defaults that the command line can override. */
export interface Defaults {
  maxLines: number;
  /** The default `wait_ms` of diagnostics and changes. Lua decides if absent. */
  diagnosticsWaitMs?: number;
  /** How long a request to a language server may take. Lua decides if absent. */
  lspWaitMs?: number;
}

export interface ToolContext {
  /** Runs the tool's Lua op and returns its value. A failure is thrown as a ToolError. */
  op<Value>(args: object): Promise<Value>;
  /** Adds a line to the result's second block. */
  notice(notice: string | Problem): void;
  /** Tells a client that asked for progress that the call is alive. */
  progress(message: string): void;
  signal: AbortSignal;
  defaults: Defaults;
  editor: Editor;
  client: string;
}

/** One tool. The tool list, its annotations, argument checking and the reference all come from this. */
export interface Tool<Shape extends z.core.$ZodShape = z.core.$ZodShape> {
  name: string;
  group: Group;
  effect: Effect;
  /** Sent to the model with every request, so each word has a cost. */
  description: string;
  /** For the reference only: the result, and the permissions that the tool needs. */
  reference: { result: string; needs?: string };
  input: Shape;
  run(args: z.infer<z.ZodObject<Shape>>, context: ToolContext): Promise<string>;
}

export function defineTool<Shape extends z.core.$ZodShape>(tool: Tool<Shape>): Tool {
  return tool as unknown as Tool;
}
