import * as z from "zod";
import { positive } from "./define/fields.ts";
import { defineTool } from "./define/record.ts";
import { position, selection, type ValueOf } from "./define/values.ts";
import { ordered } from "./format/list.ts";

const ROOM_FOR_NAME = 4500;

/** A selection in the form that every tool and resource gives it. */
export function describeSelection(selected?: ValueOf<typeof selection>) {
  if (!selected) return { active: false };
  const { type, text, start, end, buffer, name, age_s } = selected;
  const fields = {
    type,
    text,
    start: ordered(start, ["line", "column"]),
    end: ordered(end, ["line", "column"]),
    buffer,
    name,
  };
  return age_s === undefined ? { active: true, ...fields } : { active: false, last: { ...fields, age_s } };
}

const getCursor = defineTool({
  name: "get_cursor",
  group: "core",
  effect: "read",
  description: "The user's buffer and cursor position.",
  result: "JSON `{buffer,name,line,column}`.",
  input: {},
  value: () => position().extend({ buffer: z.int(), name: z.string() }),
  run: async (_, { op }) => JSON.stringify(ordered(await op(), ["buffer", "name", "line", "column"])),
});

const setCursor = defineTool({
  name: "set_cursor",
  group: "core",
  effect: "show",
  description: "Move the user's cursor within their buffer.",
  result: "`Cursor moved to line 4, column 1`. A column past the end of the line is clamped.",
  input: { line: positive, column: positive.default(1) },
  value: position,
  async run(_, context) {
    const { line, column } = await context.op();
    return `Cursor moved to line ${line}, column ${column}`;
  },
});

export const getVisualSelection = defineTool({
  name: "get_visual_selection",
  group: "core",
  effect: "read",
  description: 'The text that the user has selected, or selected last. Use when they say "this".',
  result:
    "JSON `{active:true,type,text,start:{line,column},end,buffer,name}`; `type` is characterwise, linewise or " +
    "blockwise. Else `{active:false}`, with `last` in the same form plus `age_s` if there was a selection.",
  input: {},
  adds: ({ maxLines, maxBytes }) => ({ max_lines: maxLines, max_bytes: maxBytes - ROOM_FOR_NAME }),
  value: () => selection().optional(),
  run: async (_, { op }) => JSON.stringify(describeSelection(await op())),
});

export const cursor = [getCursor, setCursor, getVisualSelection];
