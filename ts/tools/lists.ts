import * as z from "zod";
import { MAX_RESULT_LINES } from "../limits.ts";
import { integer, offset } from "./define/fields.ts";
import { defineTool } from "./define/record.ts";
import { page, truncate } from "./format/results.ts";

interface Entry {
  filename: string;
  line: number;
  column: number;
  text: string;
  type: string;
}

const entry = z.strictObject({
  filename: z.string(),
  line: integer.min(0),
  text: z.string(),
  column: integer.min(0).optional(),
  type: z.string().optional().describe("E, W or I"),
});

function reader(name: string, description: string) {
  return defineTool({
    name,
    group: "core",
    effect: "read",
    description,
    reference: { result: "JSON `{title,entries:[{filename,line,column,text,type}]}`, with `omitted` if it is cut." },
    input: { offset },
    async run({ offset = 0 }, context) {
      const found = await context.op<{ title: string; entries: Entry[]; total: number }>({
        offset,
        limit: MAX_RESULT_LINES,
      });
      const entries = found.entries.map(({ filename, line, column, text, type }) => ({
        filename,
        line,
        column,
        text,
        type,
      }));
      const { items, omitted } = page(entries, offset, found.total, context);
      return JSON.stringify({ title: truncate(found.title, 500), entries: items, omitted: omitted || undefined });
    },
  });
}

function writer(name: string, noun: string, older: string, description: string) {
  return defineTool({
    name,
    group: "core",
    effect: "show",
    description,
    reference: {
      result: `\`Set 2 ${noun} entries\`. \`${older}\` brings the user's list back. \`open\` shows the list without entering it.`,
    },
    input: { entries: z.array(entry), title: z.string().optional(), open: z.boolean().optional() },
    async run(args, context) {
      const entries = args.entries.map((one) => ({ ...one, type: one.type?.match(/^[a-z]/i)?.[0].toUpperCase() }));
      return `Set ${(await context.op<{ count: number }>({ ...args, entries })).count} ${noun} entries`;
    },
  });
}

export const lists = [
  reader("get_quickfix_list", "Read the quickfix list: the user's build errors or search results."),
  writer(
    "set_quickfix_list",
    "quickfix",
    ":colder",
    "Give the user several places to step through: findings, usages, errors. Prefer this to listing them in chat.",
  ),
  reader("get_location_list", "Read the location list of the user's window."),
  writer("set_location_list", "location list", ":lolder", "Like set_quickfix_list, for the user's window only."),
];
