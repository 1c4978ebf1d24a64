import * as z from "zod";
import { truncate } from "../fit.ts";
import { defineTool } from "./define/record.ts";
import { fittingJson, keepEnd, keepStart } from "./format/cut.ts";

const MAX_ECHO_BYTES = 1000;

const executeCommand = defineTool({
  name: "execute_command",
  group: "core",
  effect: "change",
  openWorld: true,
  description: "Run an Ex command and return its output. It blocks the editor, so not for slow shell commands.",
  result:
    "`Executed: cmd`, then its output. A question that the command asks is cancelled. While a terminal is current, it runs in the user's window.",
  needs: "execute",
  input: { command: z.string().min(1) },
  value: () => z.object({ output: z.string() }),
  async run(args, context) {
    const { output } = await context.op();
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
  result: "The text of `:messages`.",
  input: {},
  value: () => z.object({ text: z.string() }),
  async run(_, context) {
    const { text, cut, omittedLines } = keepEnd((await context.op()).text, context.defaults.maxBytes);
    if (cut) context.notice(`Cut: the oldest ${omittedLines} lines are left out. The user can see them in :messages.`);
    return text;
  },
});

const evaluate = defineTool({
  name: "evaluate",
  group: "execute",
  effect: "change",
  openWorld: true,
  description: "Evaluate Lua (args are ...) or a Vimscript expression (args is a list) in Neovim. Returns JSON.",
  result:
    'The value as JSON; several values as a list. A function becomes `"<function>"` and a cycle `"<cycle>"`. ' +
    "What the code prints comes as a notice. Lua is an expression or a chunk with `return`, and is stopped after 10 s. " +
    "Vimscript runs in a function, so a global variable needs its `g:`.",
  needs: "execute",
  input: {
    code: z.string().min(1),
    language: z.enum(["lua", "vim"]).default("lua"),
    args: z.array(z.unknown()).max(1000).optional(),
  },
  value: () => z.object({ json: z.string() }),
  run: async (_, context) => fittingJson((await context.op()).json, context),
});

export const commands = [executeCommand, getMessages, evaluate];
