import * as z from "zod";
import { describeSelection } from "./cursor.ts";
import { defineTool, type ToolContext } from "./define/record.ts";
import { diagnostic, position, selection, type ValueOf } from "./define/values.ts";
import { fitting } from "./format/cut.ts";
import { ordered } from "./format/list.ts";

/** By severity, from errors to hints. */
const severities = () => z.tuple([z.int(), z.int(), z.int(), z.int()]);
const named = <Shape extends z.core.$ZodShape>(shape: Shape) => z.object({ name: z.string(), ...shape });
const flag = () => z.boolean().optional();

const contextValue = () =>
  z.object({
    neovim: z.string(),
    cwd: z.string(),
    branch: z.string().optional(),
    shell: z.string(),
    folder: z.string().optional(),
    mode: z.string(),
    buffer: named({
      number: z.int(),
      filetype: z.string(),
      modified: z.boolean(),
      line_count: z.int(),
      withheld: flag(),
      diagnostics: severities(),
    }).optional(),
    cursor: position().extend({ text: z.string().optional() }).optional(),
    selection: selection().optional(),
    selection_diagnostics: z.array(diagnostic().omit({ path: true })).optional(),
    withheld_selection: z.object({ active: z.boolean() }).optional(),
    windows: z.array(named({ buffer: z.int(), first_line: z.int(), last_line: z.int(), current: flag() })),
    modified: z.array(named({ number: z.int() })),
    diagnostics: severities(),
    language_servers: z.array(named({ root: z.string().optional(), buffers: z.array(z.int()), ready: z.boolean() })),
    review: z.object({ pending: z.int(), rejected: z.int(), notes: z.int() }),
    terminals: z.array(
      named({ terminal: z.int(), running: z.boolean(), exit_code: z.int().optional(), by: z.string() }),
    ),
    permissions: z.record(z.string(), z.boolean()),
  });
type Context = ValueOf<typeof contextValue>;

/** Four such lists and a selection stay within one result. */
const MAX_LIST_BYTES = 4000;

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

const counts = ([error, warn, info, hint]: ValueOf<typeof severities>) => ({ error, warn, info, hint });

function selectionOf({ selection, selection_diagnostics = [], withheld_selection }: Context) {
  if (withheld_selection) return { ...withheld_selection, withheld: true };
  const diagnostics = selection_diagnostics.map((one) => ordered(one, ["line", "column", "severity", "message"]));
  return { ...describeSelection(selection), ...(selection && { diagnostics }) };
}

function describeContext(found: Context, context: ToolContext) {
  const listOf = <Item extends object>(name: string, items: Item[], ...keys: (keyof Item)[]) => {
    const all = items.map((one) => ordered(one, keys));
    const kept = fitting(all, MAX_LIST_BYTES);
    if (kept.length < all.length) context.notice(`Cut: ${name} leaves out ${all.length - kept.length} more.`);
    return kept;
  };
  const { neovim, cwd, branch = null, shell, folder, mode, buffer, cursor } = found;
  return {
    neovim,
    cwd,
    branch,
    shell,
    folder,
    mode: MODES[mode.charAt(0).toLowerCase()] ?? mode,
    buffer: buffer
      ? {
          ...ordered(buffer, ["number", "name", "filetype", "modified", "line_count", "withheld"]),
          diagnostics: counts(buffer.diagnostics),
        }
      : null,
    cursor: cursor ? ordered(cursor, ["line", "column", "text"]) : null,
    selection: selectionOf(found),
    windows: listOf("windows", found.windows, "buffer", "name", "first_line", "last_line", "current"),
    modified: listOf("modified", found.modified, "number", "name"),
    diagnostics: counts(found.diagnostics),
    language_servers: listOf("language_servers", found.language_servers, "name", "root", "buffers", "ready"),
    review: ordered(found.review, ["pending", "rejected", "notes"]),
    terminals: listOf("terminals", found.terminals, "terminal", "name", "running", "exit_code", "by"),
    permissions: ordered(found.permissions, ["edit", "save", "execute", "research"]),
  };
}

const getContext = defineTool({
  name: "get_context",
  group: "context",
  effect: "read",
  alwaysLoad: true,
  description:
    "What the user is looking at: file, cursor, selection, windows, unsaved buffers, diagnostic counts, " +
    "terminals, and what you may do. Call it first.",
  result:
    "JSON `{neovim,cwd,branch,shell,mode,buffer,cursor,selection,windows,modified,diagnostics,language_servers," +
    "review,terminals,permissions}`. `cursor` has its line's text, and each window its first and last visible line. `selection` " +
    "is as in `get_visual_selection`, plus the `diagnostics` on its lines. `buffer` and `cursor` are null " +
    "without a file window. Text that may not be read is left out, and marked `withheld`. `branch` is null " +
    "where git has none checked out. In oil.nvim or netrw, `folder` is the one that the user is browsing. " +
    "Each language server has the numbers of its `buffers`, and is `ready` once it has loaded the project and " +
    "reports no work. `review` counts what is `pending`, your changes that were `rejected`, and the open `notes`.",
  input: {},
  lists: "terminal",
  value: contextValue,
  run: async (_, context) => JSON.stringify(describeContext(await context.op(), context)),
});

export const context = [getContext];
