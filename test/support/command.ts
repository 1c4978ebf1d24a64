import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { onTestFinished } from "vitest";
import { Agent } from "./agent.ts";
import { COMMAND, NVIM, type Scratch, until } from "./neovim.ts";

export const MINIMAL = ["--mode", "embedded", "--config-mode", "minimal"];

interface CommandOptions {
  env?: Record<string, string>;
  cwd?: string;
}

/** How a client starts the command. As many do, it passes no XDG variable. */
export function launch(project: Scratch, flags: string[], { env, cwd = project.project }: CommandOptions = {}) {
  const { XDG_RUNTIME_DIR, ...inherited } = project.env;
  const full = { ...inherited, TMPDIR: project.root, NVIM_MCP_BIN: NVIM, ...env };
  return { command: process.execPath, args: [COMMAND, ...flags], cwd, env: full };
}

/** An agent that talks to the command over stdio until the test ends. */
export async function startCommand(project: Scratch, flags: string[] = [], options?: CommandOptions) {
  const transport = new StdioClientTransport(launch(project, flags, options));
  const agent = await Agent.over(transport);
  onTestFinished(() => agent.client.close());
  return { agent, pid: transport.pid as number };
}

/** Runs the command to its end. */
export function runCommand(project: Scratch, flags: string[], options?: CommandOptions & { input?: string }) {
  const { command, args, ...rest } = launch(project, flags, options);
  return spawnSync(command, args, { ...rest, input: options?.input, encoding: "utf8" });
}

/** The command without an MCP client, for what a client would never send. Each line that it prints must be JSON. */
export function spawnCommand(project: Scratch, flags: string[], options?: CommandOptions) {
  const { command, args, ...rest } = launch(project, flags, options);
  const child = spawn(command, args, rest);
  const exited = once(child, "exit");
  onTestFinished(async () => {
    child.kill();
    await exited;
  });
  const lines: string[] = [];
  let stderr = "";
  createInterface(child.stdout).on("line", (line) => lines.push(line));
  child.stderr.on("data", (chunk) => {
    stderr += chunk;
  });
  return {
    child,
    exited,
    lines,
    stderr: () => stderr,
    send: (message: unknown) =>
      child.stdin.write(`${typeof message === "string" ? message : JSON.stringify(message)}\n`),
    next: async () => JSON.parse(await until(() => lines.shift(), "a line from the command")),
  };
}

export function descendants(pid: number): { pid: number; name: string }[] {
  const rows = execFileSync("ps", ["-A", "-o", "pid=,ppid=,comm="], { encoding: "utf8" })
    .trim()
    .split("\n")
    .map((row) => row.trim().split(/\s+/));
  const below = (parent: number): { pid: number; name: string }[] =>
    rows.filter((row) => Number(row[1]) === parent).flatMap(([id, , name]) => [{ pid: +id, name }, ...below(+id)]);
  return below(pid);
}
