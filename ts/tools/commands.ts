import * as z from "zod";
import { defineTool } from "./record.ts";
import { keepEnd, keepStart } from "./results.ts";

const executeCommand = defineTool({
  name: "execute_command",
  group: "core",
  effect: "change",
  description: "Run an Ex command and return its output. It blocks the editor, so not for slow shell commands.",
  reference: {
    result: "`Executed: cmd`, then its output. A question that the command asks is cancelled.",
    needs: "execute",
  },
  input: { command: z.string().min(1) },
  async run(args, context) {
    const { output } = await context.op<{ output: string }>(args);
    const text = `Executed: ${args.command}\n${output.replace(/^\n+/, "").replaceAll("\r\n", "\n")}`.trimEnd();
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

export const commands = [executeCommand, getMessages];
