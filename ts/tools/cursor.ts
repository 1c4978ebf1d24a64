import { MAX_RESULT_BYTES } from "../limits.ts";
import { positive } from "./define/fields.ts";
import { defineTool } from "./define/record.ts";

interface Position {
  line: number;
  column: number;
}

/** See mcp.Selection in lua/mcp_server/user/selection.lua. */
export interface Selection {
  type: string;
  text: string;
  start: Position;
  end: Position;
  buffer: number;
  name: string;
  age_s?: number;
}

const ROOM_FOR_NAME = 4500;

const position = ({ line, column }: Position) => ({ line, column });

/** A selection in the form that every tool and resource gives it. */
export function describeSelection(selection: Selection | undefined) {
  if (!selection) return { active: false };
  const { type, text, start, end, buffer, name, age_s } = selection;
  const fields = { type, text, start: position(start), end: position(end), buffer, name };
  return age_s === undefined ? { active: true, ...fields } : { active: false, last: { ...fields, age_s } };
}

const getCursor = defineTool({
  name: "get_cursor",
  group: "core",
  effect: "read",
  description: "The user's buffer and cursor position.",
  reference: { result: "JSON `{buffer,name,line,column}`." },
  input: {},
  async run(args, context) {
    const { buffer, name, line, column } = await context.op<Position & { buffer: number; name: string }>(args);
    return JSON.stringify({ buffer, name, line, column });
  },
});

const setCursor = defineTool({
  name: "set_cursor",
  group: "core",
  effect: "show",
  description: "Move the user's cursor within their buffer.",
  reference: { result: "`Cursor moved to line 4, column 1`. A column past the end of the line is clamped." },
  input: { line: positive, column: positive.default(1) },
  async run(args, context) {
    const { line, column } = await context.op<Position>(args);
    return `Cursor moved to line ${line}, column ${column}`;
  },
});

const getVisualSelection = defineTool({
  name: "get_visual_selection",
  group: "core",
  effect: "read",
  description: 'The text that the user has selected, or selected last. Use when they say "this".',
  reference: {
    result:
      "JSON `{active:true,type,text,start:{line,column},end,buffer,name}`; `type` is characterwise, linewise or " +
      "blockwise. Else `{active:false}`, with `last` in the same form plus `age_s` if there was a selection.",
  },
  input: {},
  async run(_, context) {
    const limits = { max_lines: context.defaults.maxLines, max_bytes: MAX_RESULT_BYTES - ROOM_FOR_NAME };
    const { selection } = await context.op<{ selection?: Selection }>(limits);
    return JSON.stringify(describeSelection(selection));
  },
});

export const cursor = [getCursor, setCursor, getVisualSelection];
