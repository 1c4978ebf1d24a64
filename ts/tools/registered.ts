import * as z from "zod";
import type { CustomListing } from "../nvim/protocol.ts";
import { defineOp, defineTool, type Tool } from "./define/record.ts";
import type { JsonSchema } from "./define/schema.ts";
import { fittingJson, keepStart } from "./format/cut.ts";

/** The one op behind all registered tools. It checks each tool's own permission. */
export const runRegistered = defineOp({
  name: "run_registered",
  group: "custom",
  input: {},
  value: () => z.object({ text: z.string().optional(), json: z.string().optional() }),
});

/** Lua writes an empty table as `[]` or `{}` alike, so each is put back to what its place needs. */
function repair(key: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Object.keys(value).length > 0) return value;
  if (key === "default") return value;
  return key === "required" || key === "enum" ? [] : {};
}

function fieldOf(schema: JsonSchema): z.ZodType {
  try {
    return z.fromJSONSchema(schema as z.core.JSONSchema.JSONSchema);
  } catch {
    // A keyword that zod lacks: the user's function gets the value unchecked.
    return z.unknown();
  }
}

/** A tool that the user registered in Lua, and its schema as they wrote it. */
export function customTool(listing: CustomListing): { tool: Tool; schema: JsonSchema } {
  const schema: JsonSchema = { properties: {}, ...JSON.parse(listing.schema, repair) };
  const fields = Object.entries(schema.properties ?? {}).map(([name, field]) => [
    name,
    schema.required?.includes(name) ? fieldOf(field) : fieldOf(field).optional(),
  ]);
  const tool = defineTool({
    ...runRegistered,
    name: listing.name,
    effect: listing.needs === "read" ? "read" : "change",
    openWorld: true,
    description: listing.description,
    result: "What the function returns.",
    input: Object.fromEntries(fields),
    async run(_, context) {
      const { text = "", json } = await context.op();
      return json ? fittingJson(json, context) : keepStart(text, context, "Ask the tool for less.");
    },
  });
  return { tool, schema };
}
