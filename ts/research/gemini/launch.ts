// One run of the Gemini CLI, as a process group that never outlives its call or the host.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { messageOf, ToolError } from "../../errors.ts";
import { killGroup } from "../../kill-group.ts";
import { environmentFor } from "./environment.ts";
import { withScratch } from "./scratch.ts";

const MAX_OUTPUT_BYTES = 32 * 1024 * 1024;
const KEPT_STDERR = 64 * 1024;

// Without the last two, the CLI starts the user's extensions and connects to their MCP servers, this one included.
export const READ_ONLY = [
  ...["--output-format", "stream-json", "--approval-mode", "default", "--skip-trust"],
  ...["--allowed-mcp-server-names", "__none__", "-e", "none"],
];

export interface Launch {
  args: string[];
  signal: AbortSignal;
  /** An empty folder if absent. */
  cwd?: string;
  input?: string;
  policy?: string;
  /** Either may throw, which ends the run with that error. */
  onStdout?(line: string): void;
  onStderr?(line: string): void;
}

export interface Exit {
  /** Null if a signal ended it. */
  code: number | null;
  stderr: string;
}

/** A JSON array of strings, or words with quotes around those that hold spaces. */
function parsePrefix(text: string): string[] {
  if (!text.trim().startsWith("[")) {
    const words = text.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
    return words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
  }
  try {
    return (JSON.parse(text) as unknown[]).map(String);
  } catch {
    const cause = "GEMINI_RESEARCHER_GEMINI_ARGS_PREFIX starts with [ but is not a JSON array.";
    throw new ToolError("GEMINI_CLI_LAUNCH_FAILED", cause, "correct it");
  }
}

function launchFailure(command: string, error: unknown): ToolError {
  const remedy = ["run `npm install -g @google/gemini-cli`", "set GEMINI_RESEARCHER_GEMINI_COMMAND"];
  return (error as NodeJS.ErrnoException).code === "ENOENT"
    ? new ToolError("GEMINI_CLI_NOT_FOUND", `The Gemini CLI (${command}) was not found.`, ...remedy)
    : new ToolError("GEMINI_CLI_LAUNCH_FAILED", `Cannot run ${command}: ${messageOf(error)}.`, ...remedy);
}

/** Returns what ends the group. The same happens when the host ends in any way, as its pipe to the guard closes. */
function guard(group: number): () => void {
  const script = 'read -r _; kill -s KILL -- "-$0"';
  const watcher = spawn("/bin/sh", ["-c", script, String(group)], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  watcher.on("error", () => {});
  let ended = false;
  return () => {
    if (ended) return;
    ended = true;
    watcher.kill("SIGKILL");
    killGroup(group);
  };
}

async function start(args: string[], cwd: string, scratch: string) {
  const command = process.env.GEMINI_RESEARCHER_GEMINI_COMMAND?.trim() || "gemini";
  const prefix = parsePrefix(process.env.GEMINI_RESEARCHER_GEMINI_ARGS_PREFIX ?? "");
  const env = await environmentFor(cwd, scratch);
  try {
    const child = spawn(command, [...prefix, ...args], { cwd, env, detached: true });
    if (child.pid === undefined) throw (await once(child, "error"))[0];
    return { child, end: guard(child.pid) };
  } catch (error) {
    throw launchFailure(command, error);
  }
}

async function policyFlag(policy: string | undefined, scratch: string): Promise<string[]> {
  if (policy === undefined) return [];
  const file = join(scratch, "policy.toml");
  if (file.includes(",")) {
    const cause = `The Gemini CLI would cut the policy's path, ${file}, at its comma.`;
    throw new ToolError("ADMIN_POLICY_MISSING", cause, "set TMPDIR to a folder without one");
  }
  await writeFile(file, policy);
  return ["--admin-policy", file];
}

export function launch({ args, signal, cwd, input, policy, onStdout, onStderr }: Launch): Promise<Exit> {
  return withScratch(async (scratch) => {
    const flags = [...args, ...(await policyFlag(policy, scratch))];
    signal.throwIfAborted();
    const { child, end } = await start(flags, cwd ?? scratch, scratch);
    let failure: unknown;
    const fail = (reason: unknown) => {
      failure ??= reason;
      end();
      child.stdout.destroy();
      child.stderr.destroy();
    };
    let bytes = 0;
    let stderr = "";
    const onStderrLine = (line: string) => {
      stderr = `${stderr}${line}\n`.slice(-KEPT_STDERR);
      onStderr?.(line);
    };
    for (const [stream, onLine] of [
      [child.stdout, onStdout],
      [child.stderr, onStderrLine],
    ] as const) {
      stream.on("data", (data: Buffer) => {
        bytes += data.length;
        if (bytes > MAX_OUTPUT_BYTES) fail(new ToolError("TOO_LARGE", "Gemini printed over 32 MiB. Ask for less."));
      });
      createInterface({ input: stream }).on("line", (line) => {
        try {
          onLine?.(line);
        } catch (thrown) {
          fail(thrown);
        }
      });
    }
    const onAbort = () => fail(signal.reason);
    signal.addEventListener("abort", onAbort);
    if (signal.aborted) onAbort();
    // A child that it left behind would hold the pipes open.
    child.on("exit", end);
    // It may end before it reads, and its exit code then says why.
    child.stdin.on("error", () => {}).end(input);
    const [code] = await once(child, "close");
    signal.removeEventListener("abort", onAbort);
    if (failure) throw failure;
    return { code, stderr };
  });
}
