import * as z from "zod";
import { MAX_RESULT_BYTES } from "../limits.ts";
import { defineTool, type ToolContext } from "./define/record.ts";
import { fitting, keepEnd, keepStart, truncate } from "./format/results.ts";

const MAX_ECHO_BYTES = 1000;

/** A value's JSON, or valid JSON for its start if it does not fit in a result. */
export function fittingJson(json: string, context: ToolContext): string {
  if (Buffer.byteLength(json) <= MAX_RESULT_BYTES) return json;
  const value: unknown = JSON.parse(json);
  if (Array.isArray(value)) {
    const kept = fitting(value);
    const text = JSON.stringify(kept);
    if (Buffer.byteLength(text) <= MAX_RESULT_BYTES + 1) {
      context.notice(`Cut: this is the start of the list, ${kept.length} of ${value.length} items. Ask for a part.`);
      return text;
    }
  }
  const whole = typeof value === "string" ? value : json;
  let start = truncate(whole, MAX_RESULT_BYTES - 2);
  while (Buffer.byteLength(JSON.stringify(start)) > MAX_RESULT_BYTES) {
    start = truncate(start, Math.floor(Buffer.byteLength(start) * 0.9));
  }
  const what = whole === json ? "the value's JSON, as a string" : "the string";
  context.notice(`Cut: this is the start of ${what}, which has ${Buffer.byteLength(whole)} bytes. Ask for a part.`);
  return JSON.stringify(start);
}

const executeCommand = defineTool({
  name: "execute_command",
  group: "core",
  effect: "change",
  description: "Run an Ex command and return its output. It blocks the editor, so not for slow shell commands.",
  reference: {
    result:
      "`Executed: cmd`, then its output. A question that the command asks is cancelled. While a terminal is current, it runs in the user's window.",
    needs: "execute",
  },
  input: { command: z.string().min(1) },
  async run(args, context) {
    const { output } = await context.op<{ output: string }>(args);
    const text =
      `Executed: ${truncate(args.command, MAX_ECHO_BYTES)}\n${output.replace(/^\n+/, "").replaceAll("\r\n", "\n")}`.trimEnd();
    return keepStart(text, context, "Narrow the command, for example with :filter or a range.");
  },
});

const getMessages = defineTool({
  name: "get_messages",
  group: "core",
  effect: "read",
  description: "Read :messages, Neovim's recent errors and notices.",
  reference: { result: "The text of `:messages`." },
  input: {},
  async run(args, context) {
    const { text, cut, omittedLines } = keepEnd((await context.op<{ text: string }>(args)).text);
    if (cut) context.notice(`Cut: the oldest ${omittedLines} lines are left out. The user can see them in :messages.`);
    return text;
  },
});

const evaluate = defineTool({
  name: "evaluate",
  group: "execute",
  effect: "change",
  description: "Evaluate Lua (args are ...) or a Vimscript expression (args is a list) in Neovim. Returns JSON.",
  reference: {
    result:
      'The value as JSON; several values as a list. A function becomes `"<function>"` and a cycle `"<cycle>"`. ' +
      "What the code prints comes as a notice. Lua is an expression or a chunk with `return`, and is stopped after 10 s. " +
      "Vimscript runs in a function, so a global variable needs its `g:`.",
    needs: "execute",
  },
  input: {
    code: z.string().min(1),
    language: z.enum(["lua", "vim"]).default("lua"),
    args: z.array(z.unknown()).max(1000).optional(),
  },
  async run(args, context) {
    return fittingJson((await context.op<{ json: string }>(args)).json, context);
  },
});

export const commands = [executeCommand, getMessages, evaluate];
