import * as z from "zod";

export interface JsonSchema {
  type?: string;
  properties?: Record<string, JsonSchema>;
  required?: string[];
  items?: JsonSchema;
  enum?: unknown[];
  default?: unknown;
  description?: string;
  /** See `idOf` in fields.ts. */
  idOf?: string;
}

/** Keeps what a model needs. Bounds are checked all the same, and an error states them. */
function lean(schema: JsonSchema): JsonSchema {
  const { type, properties, required, items, description } = schema;
  return {
    ...(type && { type }),
    ...(schema.enum && { enum: schema.enum }),
    ...(items && { items: lean(items) }),
    ...(properties && {
      properties: Object.fromEntries(Object.entries(properties).map(([name, field]) => [name, lean(field)])),
    }),
    ...(required?.length && { required }),
    ...(schema.default !== undefined && { default: schema.default }),
    ...(description && { description }),
  };
}

/** A flat schema without `$ref`, `$schema` or unions, which some model APIs refuse. */
export function toJsonSchema(input: z.ZodType): JsonSchema {
  return lean(z.toJSONSchema(input, { io: "input" }) as JsonSchema);
}
