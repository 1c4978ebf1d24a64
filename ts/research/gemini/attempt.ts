// One question to one model, read from the CLI's stream of JSON events.
import { relative, resolve } from "node:path";
import { checkNotStuck, checkPolicyLoaded, classify } from "./failures.ts";
import { launch, READ_ONLY } from "./launch.ts";

interface Event {
  type?: string;
  role?: string;
  content?: string;
  tool_id?: string;
  tool_name?: string;
  parameters?: { file_path?: unknown };
  status?: string;
  message?: string;
  error?: { message?: string };
  stats?: { total_tokens?: number; tool_calls?: number; models?: Record<string, { total_tokens?: number }> };
}

export interface Attempt {
  model: string;
  root: string;
  prompt: string;
  policy?: string;
  signal: AbortSignal;
  onActivity(activity: string): void;
}

export interface Reply {
  /** The model that did most of the work, by its full name. */
  model: string;
  text: string;
  /** The files that it read whole or in part, from the root. */
  read: string[];
  tokensUsed: number;
  toolCalls: number;
  warnings: string[];
}

function parse(line: string): Event {
  try {
    return JSON.parse(line) ?? {};
  } catch {
    // A wrapper around the CLI may print lines of its own.
    return {};
  }
}

export async function attempt({ model, root, prompt, policy, signal, onActivity }: Attempt): Promise<Reply> {
  let text = "";
  let result: Event | undefined;
  const reading = new Map<string | undefined, string>();
  const read = new Set<string>();
  const warnings: string[] = [];

  function onStdout(line: string): void {
    const event = parse(line);
    if (event.type === "message" && event.role === "assistant") {
      text += event.content ?? "";
    } else if (event.type === "tool_use") {
      const path = event.parameters?.file_path;
      const file = event.tool_name === "read_file" && typeof path === "string" && relative(root, resolve(root, path));
      if (file) reading.set(event.tool_id, file);
      onActivity(file ? `reading ${file}` : `running ${event.tool_name}`);
    } else if (event.type === "tool_result") {
      const file = reading.get(event.tool_id);
      if (file && event.status === "success") read.add(file);
      // What it says between tool calls is not the answer.
      text = "";
    } else if (event.type === "error" && event.message) {
      warnings.push(`Gemini: ${event.message}`);
    } else if (event.type === "result") {
      result = event;
    }
  }

  function onStderr(line: string): void {
    checkPolicyLoaded(line);
    checkNotStuck(line);
  }

  const args = [...READ_ONLY, "-m", model];
  const exit = await launch({ args, signal, cwd: root, input: prompt, policy, onStdout, onStderr });
  if (exit.code !== 0 || result?.status !== "success" || !text.trim()) {
    throw classify(exit, result?.error?.message ?? warnings.at(-1));
  }
  const { total_tokens = 0, tool_calls = 0, models = {} } = result.stats ?? {};
  const [busiest] = Object.entries(models).sort(([, a], [, b]) => (b.total_tokens ?? 0) - (a.total_tokens ?? 0));
  return {
    model: busiest?.[0] ?? model,
    text,
    read: [...read],
    tokensUsed: total_tokens,
    toolCalls: tool_calls,
    warnings,
  };
}
