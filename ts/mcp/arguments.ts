import type * as z from "zod";
import { ToolError } from "../errors.ts";
import { MAX_JSON_DEPTH } from "../limits.ts";
import type { JsonSchema } from "./schema.ts";

const MAX_REPORTED = 5;

export function isTooDeep(value: unknown, room = MAX_JSON_DEPTH): boolean {
  if (typeof value !== "object" || value === null) return false;
  return room === 0 || Object.values(value).some((inner) => isTooDeep(inner, room - 1));
}

function parseJson(text: string): unknown {
  try {
    const value: unknown = JSON.parse(text);
    return isTooDeep(value) ? text : value;
  } catch {
    return text;
  }
}

/** Accepts what models send for the right thing: "12" for 12, "true" for true, JSON for an array, null for absent. */
function coerce(value: unknown, schema: JsonSchema, path: string): unknown {
  const { type, properties, items } = schema;
  const given = typeof value === "string" && type && type !== "string" ? parseJson(value) : value;
  if (Array.isArray(given)) {
    return items ? given.map((item, index) => coerce(item, items, `${path}[${index}]`)) : given;
  }
  if (!properties || typeof given !== "object" || given === null) return given;
  const result: Record<string, unknown> = {};
  for (const [name, inner] of Object.entries(given)) {
    const field = Object.hasOwn(properties, name) ? properties[name] : undefined;
    if (!field) {
      const known = Object.keys(properties).join(", ") || "none";
      const where = path ? ` in ${path}` : "";
      throw new ToolError("INVALID_ARGUMENT", `Unknown argument ${name.slice(0, 100)}${where}. Known: ${known}.`);
    }
    if (inner !== null) result[name] = coerce(inner, field, path ? `${path}.${name}` : name);
  }
  return result;
}

function describeIssue(issue: z.core.$ZodIssue): string {
  const name = issue.path.join(".") || "arguments";
  if (issue.input === undefined) return `${name} is required`;
  return `${name}: ${issue.message}`;
}

export function parseArguments(input: z.ZodType, schema: JsonSchema, raw: unknown): Record<string, unknown> {
  const parsed = input.safeParse(coerce(raw ?? {}, schema, ""), { reportInput: true });
  if (parsed.success) return parsed.data as Record<string, unknown>;
  const { issues } = parsed.error;
  const waitsTooLong = issues.every((issue) => issue.code === "too_big" && issue.path[0] === "wait_ms");
  const text = issues.slice(0, MAX_REPORTED).map(describeIssue).join("; ");
  throw new ToolError(waitsTooLong ? "TOO_LARGE" : "INVALID_ARGUMENT", `${text}. Correct it and call again.`);
}
