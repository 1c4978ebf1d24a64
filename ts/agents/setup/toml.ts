// Adds a table to a user's TOML, and removes it. All other bytes stay.
import { isDeepStrictEqual } from "node:util";
import { getStaticTOMLValue, parseTOML } from "toml-eslint-parser";

export function parseToml(text: string): unknown {
  try {
    return getStaticTOMLValue(parseTOML(text));
  } catch (error) {
    const { message, lineNumber } = error as Error & { lineNumber: number };
    throw new Error(`${message} on line ${lineNumber}`);
  }
}

/** The values are strings or lists of strings, which TOML writes as JSON does. */
export function addToml(text: string, key: string[], table: Record<string, unknown>): string {
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  const pairs = Object.entries(table).map(([name, value]) => `${name} = ${JSON.stringify(value)}`);
  const added = [...(text ? [text] : []), `[${key.join(".")}]`, ...pairs, ""].join(newline);
  try {
    parseTOML(added);
  } catch {
    throw new Error(`${key[0]} is not written as [${key[0]}.NAME] tables`);
  }
  return added;
}

/** Removes the table, and those that its agent has since put below it. */
export function removeToml(text: string, key: string[]): string {
  const tables = parseTOML(text).body[0].body.filter(
    (node) => node.type === "TOMLTable" && key.every((name, index) => node.resolvedKey[index] === name),
  );
  return tables.reduceRight((rest, { range: [start, end] }) => {
    const before = rest.slice(0, start);
    const after = rest.slice(end).replace(/^[ \t]*\r?\n/, "");
    // The line break that came with the table goes too, unless it is all that ends the line before.
    const isSpare = after === "" || /\n\r?\n$/.test(before) || /^\r?\n/.test(after);
    return (isSpare ? before.replace(/\r?\n$/, "") : before) + after;
  }, text);
}

/** Replaces a string among the values of the table, or in a list there. */
export function replaceToml(text: string, key: string[], old: string, value: string): string {
  const found = parseTOML(text)
    .body[0].body.flatMap((node) =>
      node.type === "TOMLTable" && isDeepStrictEqual(node.resolvedKey, key) ? node.body : [],
    )
    .flatMap((pair) => (pair.value.type === "TOMLArray" ? pair.value.elements : [pair.value]))
    .find((node) => node.type === "TOMLValue" && node.value === old);
  return found ? text.slice(0, found.range[0]) + JSON.stringify(value) + text.slice(found.range[1]) : text;
}
