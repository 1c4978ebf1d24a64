// Compares what the plugin does with what its last release did, which released/ records.
// To record a release, run `RECORD_RELEASE=1 npm run test:all -- compatibility` on its commit, then format.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import type { Result } from "../support/agent.ts";

/** What the release showed in place of `observed`. */
export function released<T>(name: string, observed: T): T {
  const file = join(import.meta.dirname, "released", `${name}.json`);
  if (process.env.RECORD_RELEASE) writeFileSync(file, JSON.stringify(observed, null, 2));
  return JSON.parse(readFileSync(file, "utf8"));
}

/** Each fact is a line of text. New ones pass, and a missing one fails. */
export function expectFacts(name: string, facts: string[]): void {
  const missing = released(name, [...new Set(facts)]).filter((fact) => !facts.includes(fact));
  expect(missing, `no longer true; see test/compatibility/released/${name}.json`).toEqual([]);
}

/** A fact for each field of a value, such as `list_buffers[].name: string`. */
export function fields(path: string, value: unknown): string[] {
  if (Array.isArray(value)) return [`${path}: array`, ...value.flatMap((item) => fields(`${path}[]`, item))];
  if (value === null || typeof value !== "object") return [`${path}: ${value === null ? "null" : typeof value}`];
  return Object.entries(value).flatMap(([key, field]) => fields(`${path}.${key}`, field));
}

/** The facts of a tool's result: its error code, or its JSON's fields, or its text's first word. */
export function resultFacts(label: string, { code, text }: Result): string[] {
  if (code) return [`${label} fails with ${code}`];
  if (/^[[{]/.test(text)) return fields(label, JSON.parse(text));
  return [`${label} starts with: ${text.match(/[^\s:]+/)?.[0]}`];
}

export interface Schema {
  type?: string;
  enum?: unknown[];
  required?: string[];
  properties?: Record<string, Schema>;
  items?: Schema;
  [keyword: string]: unknown;
}

/** Each way in which `now` refuses an argument that `before` took, or gives it another default. */
export function narrowings(path: string, before: Schema, now: Schema | undefined): string[] {
  if (!now) return [`${path} is gone`];
  const narrower = Object.keys(now).filter((keyword) => {
    const [old, value] = [before[keyword], now[keyword]];
    if (keyword === "type") return value !== old && !(old === "integer" && value === "number");
    if (keyword === "enum") return !before.enum?.every((choice) => now.enum.includes(choice));
    if (keyword === "required") return now.required.some((name) => !before.required?.includes(name));
    if (/^(min|exclusiveMin)/.test(keyword)) return !(Number(value) <= Number(old));
    if (/^(max|exclusiveMax)/.test(keyword)) return !(Number(value) >= Number(old));
    if (keyword === "default") return old !== undefined && value !== old;
    return ["pattern", "format", "const"].includes(keyword) && value !== old;
  });
  return [
    ...narrower.map((keyword) => `${path} has ${keyword} ${JSON.stringify(now[keyword])}`),
    ...(now.items ? narrowings(`${path}[]`, before.items ?? {}, now.items) : []),
    ...Object.entries(before.properties ?? {}).flatMap(([name, property]) =>
      narrowings(`${path}.${name}`, property, now.properties?.[name]),
    ),
  ];
}
