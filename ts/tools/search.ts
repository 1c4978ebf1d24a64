import * as z from "zod";
import { offset } from "./define/fields.ts";
import { defineTool } from "./define/record.ts";
import { location, part, type ValueOf } from "./define/values.ts";
import { list } from "./format/list.ts";

const PAGE_ITEMS = 200;
const PAGE_FILES = 500;

const glob = z.string().min(1).max(1000).optional();
const around = () => z.array(z.string()).optional();

const match = () => location().partial().extend({ path: z.string(), before: around(), after: around() });

type Match = ValueOf<typeof match>;

/** As grep prints them: a line of context has a dash after its number, and no line is given twice. */
function matchLines({ path, line, column, text, before = [], after = [] }: Match, previous?: Match, next?: Match) {
  if (!line) return [];
  const given = previous?.path === path ? (previous.line ?? 0) + (previous.after?.length ?? 0) : 0;
  const stop = (next?.path === path && next.line) || Number.POSITIVE_INFINITY;
  const context = (lines: string[], first: number, above: number) =>
    lines.flatMap((other, index) =>
      first + index > above && first + index < stop ? `${first + index}- ${other}` : [],
    );
  return [...context(before, line - before.length, given), `${line}:${column} ${text}`, ...context(after, line + 1, 0)];
}

const searchText = defineTool({
  name: "search",
  group: "context",
  effect: "read",
  description: "Find text in the project's files, unsaved changes included. Literal unless regex.",
  result:
    `JSON \`{items:[{path,line,column,text}],omitted}\`, one item for each matching line, ${PAGE_ITEMS} at a time. ` +
    "`context` adds that many lines as `before` and `after`, and `files_only` gives `{path}` for each file. " +
    "`path` is a folder or a file. `glob` is like `*.ts`, `src/**/*.{c,h}` or `!*.md`. Files that git ignores are " +
    "left out, unless `path` names their folder. It uses ripgrep, else git, else grep, which applies no ignore " +
    "rules and says so. A file that is not UTF-8 is searched as its buffer shows it, and as bytes if it has none; only " +
    "ripgrep reads UTF-16 from the disk. " +
    "It stops at 5,000 matches or 10 s, and says so.",
  input: {
    pattern: z.string().min(1),
    regex: z.boolean().optional(),
    ignore_case: z.boolean().optional(),
    glob,
    path: z.string().optional(),
    context: z.int().min(0).max(20).optional(),
    files_only: z.boolean().optional(),
    offset,
  },
  adds: () => ({ limit: PAGE_ITEMS }),
  value: () => part(match()),
  run: async ({ offset }, context) =>
    list(
      await context.op(),
      { keys: ["path", "line", "column", "text", "before", "after"], offset, line: matchLines },
      context,
    ),
});

const listFiles = defineTool({
  name: "list_files",
  group: "context",
  effect: "read",
  description: "List the project's files that git does not ignore.",
  result:
    "JSON `{items:[{path}],omitted}`, by the rules of `search`. New files that are not saved yet are included. " +
    "It stops at 20,000 files or 10 s, and says so.",
  input: { path: z.string().optional(), glob, offset },
  adds: () => ({ limit: PAGE_FILES }),
  value: () => part(z.object({ path: z.string() })),
  run: async ({ offset }, context) => list(await context.op(), { keys: ["path"], offset }, context),
});

export const search = [searchText, listFiles];
