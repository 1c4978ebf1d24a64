import * as z from "zod";
import { describeSelection, type Selection } from "./cursor.ts";
import { offset } from "./define/fields.ts";
import { defineTool, type ToolContext } from "./define/record.ts";
import { fitting, page } from "./format/results.ts";

/** By severity, from errors to hints. */
type Counts = [number, number, number, number];
type Fields = Record<string, unknown>;

/** See get_context in lua/mcp_server/ops/context.lua. */
interface Context {
  neovim: string;
  cwd: string;
  mode: string;
  buffer?: Fields & { diagnostics: Counts };
  cursor?: Fields;
  selection?: Selection;
  selection_diagnostics?: Fields[];
  withheld_selection?: { active: boolean };
  windows: Fields[];
  modified: Fields[];
  diagnostics: Counts;
  language_servers: Fields[];
  terminals: Fields[];
  permissions: Fields;
}

/** Four such lists and a selection stay within one result. */
const MAX_LIST_BYTES = 4000;
const PAGE_ITEMS = 200;

const MODES: Record<string, string> = {
  n: "normal",
  i: "insert",
  r: "replace",
  v: "visual",
  "\x16": "visual",
  s: "select",
  "\x13": "select",
  c: "command",
  t: "terminal",
};

/** Lua's tables have no order. */
const ordered = (fields: Fields, ...keys: string[]) => Object.fromEntries(keys.map((key) => [key, fields[key]]));

const counts = ([error, warn, info, hint]: Counts) => ({ error, warn, info, hint });

function selectionOf({ selection, selection_diagnostics = [], withheld_selection }: Context) {
  if (withheld_selection) return { ...withheld_selection, withheld: true };
  const diagnostics = selection_diagnostics.map((one) => ordered(one, "line", "column", "severity", "message"));
  return { ...describeSelection(selection), ...(selection && { diagnostics }) };
}

function describeContext(found: Context, context: ToolContext) {
  const listOf = (name: "windows" | "modified" | "language_servers" | "terminals", ...keys: string[]) => {
    const all = found[name].map((one) => ordered(one, ...keys));
    const kept = fitting(all, MAX_LIST_BYTES);
    if (kept.length < all.length) context.notice(`Cut: ${name} leaves out ${all.length - kept.length} more.`);
    return kept;
  };
  const { neovim, cwd, mode, buffer, cursor } = found;
  return {
    neovim,
    cwd,
    mode: MODES[mode.charAt(0).toLowerCase()] ?? mode,
    buffer: buffer
      ? {
          ...ordered(buffer, "number", "name", "filetype", "modified", "line_count", "withheld"),
          diagnostics: counts(buffer.diagnostics),
        }
      : null,
    cursor: cursor ? ordered(cursor, "line", "column", "text") : null,
    selection: selectionOf(found),
    windows: listOf("windows", "buffer", "name", "first_line", "last_line", "current"),
    modified: listOf("modified", "number", "name"),
    diagnostics: counts(found.diagnostics),
    language_servers: listOf("language_servers", "name", "root"),
    terminals: listOf("terminals", "terminal", "name", "running", "exit_code", "by"),
    permissions: ordered(found.permissions, "edit", "save", "execute", "research"),
  };
}

const getContext = defineTool({
  name: "get_context",
  group: "context",
  effect: "read",
  description:
    "What the user is looking at: file, cursor, selection, windows, unsaved buffers, diagnostic counts, " +
    "terminals, and what you may do. Call it first.",
  reference: {
    result:
      "JSON `{neovim,cwd,mode,buffer,cursor,selection,windows,modified,diagnostics,language_servers,terminals," +
      "permissions}`. `cursor` has its line's text, and each window its first and last visible line. `selection` " +
      "is as in `get_visual_selection`, plus the `diagnostics` on its lines. `buffer` and `cursor` are null " +
      "without a file window. Text that may not be read is left out, and marked `withheld`.",
  },
  input: {},
  async run(args, context) {
    return JSON.stringify(describeContext(await context.op<Context>(args), context));
  },
});

const search = defineTool({
  name: "search",
  group: "context",
  effect: "read",
  description: "Find text in the project's files, unsaved changes included. Case-sensitive; literal unless regex.",
  reference: {
    result:
      `JSON \`{items:[{path,line,column,text}],omitted}\`, one item for each matching line, ${PAGE_ITEMS} at a time. ` +
      "It uses ripgrep, else `git grep`, else grep, and the first two apply git's ignore rules. `path` is a folder " +
      "or a file. `glob` is like `*.ts`, `src/**/*.{c,h}` or `!*.md`. It stops at 5,000 matches or 10 s, and says so. " +
      "`git grep` skips submodules, and grep skips `node_modules`.",
  },
  input: {
    pattern: z.string().min(1),
    regex: z.boolean().optional(),
    glob: z.string().min(1).max(1000).optional(),
    path: z.string().optional(),
    offset,
  },
  async run(args, context) {
    const { items, total } = await context.op<{ items: Fields[]; total: number }>({ ...args, limit: PAGE_ITEMS });
    const matches = items.map((match) => ordered(match, "path", "line", "column", "text"));
    return JSON.stringify(page(matches, args.offset ?? 0, total, context));
  },
});

export const context = [getContext, search];
