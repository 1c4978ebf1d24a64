import * as z from "zod";
import { MAX_RESULT_BYTES, MAX_WAIT_MS } from "../limits.ts";
import { positive, waitMs } from "./define/fields.ts";
import { defineTool, type ToolContext } from "./define/record.ts";
import { keepEnd } from "./format/results.ts";

interface Report {
  terminal: number;
  running: boolean;
  exit_code?: number;
  output: string;
  /** Lines that came before `output`. */
  dropped?: number;
  cut?: boolean;
  /** The editor did not answer, so nothing is known of the output. */
  stalled?: boolean;
}

const STALLED =
  "Neovim is waiting for the user at a prompt, so the output and whether it still runs are unknown. " +
  "Call read_terminal later.";

/** The end of `output` that fits in a result once it is escaped as JSON. */
function fittingEnd(output: string) {
  for (let room = MAX_RESULT_BYTES; ; ) {
    const kept = keepEnd(output, room);
    const size = Buffer.byteLength(JSON.stringify(kept.text));
    if (size <= MAX_RESULT_BYTES) return kept;
    room = Math.floor((Buffer.byteLength(kept.text) * MAX_RESULT_BYTES) / size) - 16;
  }
}

/** `tail` is how many lines the caller asked for; leaving out earlier ones is then no cut. */
async function report(args: object, context: ToolContext, tail = Number.POSITIVE_INFINITY): Promise<string> {
  const { terminal, running, exit_code = null, output, dropped = 0, cut, stalled } = await context.op<Report>(args);
  const kept = fittingEnd(output);
  if (stalled) context.notice(STALLED);
  if (kept.cut || (cut && output.split("\n").length < tail)) {
    const lines = dropped + kept.omittedLines;
    const what = lines ? `the first ${lines} lines are` : "the start is";
    context.notice(`Cut: ${what} left out. For all of the output, redirect it to a file.`);
  }
  return JSON.stringify({ terminal, running, exit_code, output: kept.text });
}

const STOP_TAIL = 20;
const waitFor = z.string().min(1).optional();

const runInTerminal = defineTool({
  name: "run_in_terminal",
  group: "execute",
  effect: "change",
  description:
    "Run a shell command (none: a shell) in a terminal that the user can watch. Returns when it ends or at " +
    "wait_ms, when it goes on running. quickfix=true turns its errors into the quickfix list.",
  reference: {
    result:
      "JSON `{terminal,running,exit_code,output}`. `output` is the end of the plain, unwrapped text, and " +
      "`exit_code` is null while it runs. A notice names unsaved buffers, which the command cannot see.",
    needs: "execute",
  },
  input: {
    command: z.string().min(1).optional(),
    cwd: z.string().optional(),
    name: z.string().min(1).optional(),
    wait_ms: z.int().min(0).max(MAX_WAIT_MS).default(15_000),
    show: z.boolean().default(true),
    quickfix: z.boolean().optional(),
  },
  run: (args, context) => report(args, context),
});

const sendToTerminal = defineTool({
  name: "send_to_terminal",
  group: "execute",
  effect: "change",
  description: "Type text, or keys such as <C-c>, in a terminal. Returns the new output, once it has wait_for.",
  reference: {
    result:
      "As `run_in_terminal`, with the output since the send. It sends `text`, Enter, then `keys`; `keys` alone " +
      "gets no Enter. It waits for `wait_for` (15 s by default), else for all of `wait_ms`, else for a pause.",
    needs: "execute",
  },
  input: {
    terminal: positive,
    text: z.string().optional(),
    enter: z.boolean().default(true),
    keys: z.string().optional(),
    wait_for: waitFor,
    wait_ms: waitMs,
  },
  run: (args, context) => report(args, context),
});

const readTerminal = defineTool({
  name: "read_terminal",
  group: "execute",
  effect: "read",
  description: "Read a terminal, the user's too, or its last tail lines. It can wait for text, or wait_ms for its end.",
  reference: {
    result: "As `run_in_terminal`. A terminal that the user opened is read as it is shown, with long lines wrapped.",
    needs: "execute",
  },
  input: { terminal: positive, tail: positive.optional(), wait_for: waitFor, wait_ms: waitMs },
  run: (args, context) => report(args, context, args.tail),
});

const stopTerminal = defineTool({
  name: "stop_terminal",
  group: "execute",
  effect: "change",
  description: "End a terminal's command and all that it started.",
  reference: {
    result: `As \`run_in_terminal\`, with the last ${STOP_TAIL} lines. What outlasts SIGTERM by a second is killed.`,
    needs: "execute",
  },
  input: { terminal: positive },
  run: (args, context) => report({ ...args, tail: STOP_TAIL }, context, STOP_TAIL),
});

export const terminal = [runInTerminal, sendToTerminal, readTerminal, stopTerminal];
