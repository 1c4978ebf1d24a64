import { execFileSync } from "node:child_process";
import { onTestFinished } from "vitest";
import { Agent } from "./agent.ts";
import { type Files, Neovim, type NeovimOptions, Scratch } from "./neovim.ts";

export const EDIT = { allow_edit: 1 };
export const SAVE = { allow_edit: 1, allow_save: 1 };
export const ALL = { allow_edit: 1, allow_save: 1, allow_execute: 1 };

/** A scratch that is removed when the test ends. */
export function makeScratch(files?: Files): Scratch {
  const scratch = new Scratch(files);
  onTestFinished(() => scratch.remove());
  return scratch;
}

/** A Neovim that quits when the test ends. Its server is not started. */
export function startNeovim(options?: NeovimOptions): Promise<Neovim> {
  const nvim = new Neovim(options);
  onTestFinished(() => nvim.quit());
  return nvim.ready();
}

export async function connect(url: string, name?: string, headers?: Record<string, string>): Promise<Agent> {
  const agent = await Agent.connect(url, name, headers);
  onTestFinished(() => agent.client.close());
  return agent;
}

/** A Neovim that serves, an agent connected to it, and their project folder. */
export async function startEditor(options?: NeovimOptions) {
  const nvim = await startNeovim(options);
  const url = await nvim.serve();
  return { nvim, url, agent: await connect(url), project: nvim.scratch };
}

export function git(project: Scratch, ...args: string[]): string {
  const identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "init.defaultBranch=main"];
  return execFileSync("git", [...identity, ...args], { cwd: project.project, env: project.env, encoding: "utf8" });
}

/** "line 1\nline 2\n" and so on. */
export function numbered(count: number): string {
  return Array.from({ length: count }, (_, index) => `line ${index + 1}\n`).join("");
}
