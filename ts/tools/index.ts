import * as z from "zod";
import type { CustomListing, Settings } from "../nvim/protocol.ts";
import { buffers } from "./buffers.ts";
import { commands } from "./commands.ts";
import { context } from "./context.ts";
import { cursor } from "./cursor.ts";
import type { Effect, Op, Tool } from "./define/record.ts";
import { type JsonSchema, toJsonSchema } from "./define/schema.ts";
import { diff } from "./diff.ts";
import { edits } from "./edits.ts";
import { hooks } from "./hooks.ts";
import { lists } from "./lists.ts";
import { lsp } from "./lsp.ts";
import { customTool, runRegistered } from "./registered.ts";
import { research } from "./research.ts";
import { terminal } from "./terminal.ts";

/** Each key is the name of the file in ts/tools and of the one in lua/mcp_server/ops. */
export const FAMILIES: Record<string, (Op | Tool)[]> = {
  buffers,
  edits,
  cursor,
  lists,
  diff,
  commands,
  lsp,
  context,
  terminal,
  research,
  hooks,
  custom: [runRegistered],
};

// The protocol's defaults are "not read-only" and "destructive".
const ANNOTATIONS: Record<Effect, object> = {
  read: { readOnlyHint: true },
  show: { readOnlyHint: false, destructiveHint: false },
  change: { readOnlyHint: false },
};

/** A tool with what is derived from its record. Start-up pays for none of it. */
export class Entry {
  readonly tool: Tool;
  private parser?: z.ZodType;
  private jsonSchema?: JsonSchema;

  constructor(tool: Tool, schema?: JsonSchema) {
    this.tool = tool;
    this.jsonSchema = schema;
  }

  get input(): z.ZodType {
    this.parser ??= z.object(this.tool.input);
    return this.parser;
  }

  get schema(): JsonSchema {
    this.jsonSchema ??= toJsonSchema(this.input);
    return this.jsonSchema;
  }
}

export const BUILT_IN: ReadonlyMap<string, Entry> = new Map(
  Object.values(FAMILIES)
    .flat()
    .flatMap((op) => ("run" in op ? [[op.name, new Entry(op)] as const] : [])),
);

const customEntries = new WeakMap<CustomListing, Entry>();

function customEntry(listing: CustomListing): Entry {
  let entry = customEntries.get(listing);
  if (!entry) {
    const { tool, schema } = customTool(listing);
    entry = new Entry(tool, schema);
    customEntries.set(listing, entry);
  }
  return entry;
}

/** Also finds tools that are not listed, so that the gate can say why. */
export function findTool(name: string, settings: Settings): Entry | undefined {
  const listing = settings.custom.find((custom) => custom.name === name);
  return BUILT_IN.get(name) ?? (listing && customEntry(listing));
}

export function listTools(settings: Settings) {
  return [...BUILT_IN.values(), ...settings.custom.map(customEntry)]
    .filter(({ tool }) => tool.group && settings.groups.includes(tool.group))
    .map(({ tool, schema }) => ({
      name: tool.name,
      description: tool.description,
      inputSchema: schema as { type: "object" },
      annotations: ANNOTATIONS[tool.effect],
    }));
}
