import * as z from "zod";
import { focus } from "./define/fields.ts";
import { defineTool } from "./define/record.ts";

const labels = () => z.object({ a: z.string(), b: z.string() });
const text = z.string().optional();
const label = z.string().max(500).optional();
const filetype = z
  .string()
  .regex(/^[\w.-]*$/, "must be a filetype, such as python")
  .optional();

const showDiff = defineTool({
  name: "show_diff",
  group: "core",
  effect: "show",
  description: "Show the user two texts or two files side by side. For git versions use show_git_diff.",
  result: "`Showing diff in new tab: a vs b`, with `a` on the left. `q` closes a diff of texts.",
  input: {
    content_a: text,
    content_b: text,
    label_a: label,
    label_b: label,
    filetype_a: filetype,
    filetype_b: filetype,
    file_a: text,
    file_b: text,
    focus,
  },
  value: labels,
  async run(_, context) {
    const { a, b } = await context.op();
    return `Showing diff in new tab: ${a} vs ${b}`;
  },
});

const showGitDiff = defineTool({
  name: "show_git_diff",
  group: "core",
  effect: "show",
  description:
    "Show the user a file's git diff: ref_a (HEAD; main... is the merge base) against ref_b (the file on disk), " +
    "or staged changes. Use for any git comparison.",
  result:
    "`Showing git diff in new tab: src/a.ts@HEAD vs src/a.ts@working tree`, or `@index` when `staged`. " +
    "` (missing)` follows a side without the file. A rename is followed, given either name. `q` closes it.",
  input: { path: z.string(), ref_a: text, ref_b: text, staged: z.boolean().optional(), focus },
  value: labels,
  async run(_, context) {
    const { a, b } = await context.op();
    return `Showing git diff in new tab: ${a} vs ${b}`;
  },
});

export const diff = [showDiff, showGitDiff];
