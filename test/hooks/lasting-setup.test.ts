// @heavy
// first-setup.json is a home folder as the first release with a set-up left it. Users have such files for good, so
// every release must serve and remove them. Never edit it: add another when what the set-up writes changes.
// second-setup.json has the one file that has changed since.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished, test } from "vitest";
import { Agent } from "../support/agent.ts";
import { runCommand } from "../support/command.ts";
import { makeScratch, startEditor } from "../support/editor.ts";
import type { Scratch } from "../support/neovim.ts";
import FIRST from "./first-setup.json" with { type: "json" };
import SECOND from "./second-setup.json" with { type: "json" };

const GEMINI_HOOKS = ".gemini/extensions/mcp-server-nvim/hooks/hooks.json";
const PLACE = "The user is in a.txt at line 1.";

function runHook(project: Scratch, { command }: { command: string }, hook_event_name: string, env = project.env) {
  const input = JSON.stringify({ hook_event_name, cwd: project.project });
  return spawnSync("sh", ["-c", command], { cwd: project.project, env, input, encoding: "utf8" });
}

const SETUPS = Object.entries({ first: FIRST, second: { ...FIRST, ...SECOND } });

test.each(SETUPS)("the %s set-up fails open without its plugin, follows it, and can be removed", async (_, setup) => {
  const project = makeScratch({ "a.txt": "" });
  const inHome = (name: string) => join(project.home, name);
  const home: typeof FIRST = JSON.parse(JSON.stringify(setup).replaceAll("<home>", project.home));
  for (const [name, content] of Object.entries(home)) {
    project.write({ [inHome(name)]: typeof content === "string" ? content : JSON.stringify(content) });
  }
  const gemini = () => runHook(project, home[GEMINI_HOOKS].hooks.BeforeAgent[0].hooks[0], "BeforeAgent");
  function opencode() {
    const source = `${home[".config/opencode/plugins/mcp-server-nvim.js"]}
      const [plugin, parts] = [await McpServerNvim({ directory: process.cwd() }), []];
      await plugin["chat.message"]?.({}, { message: { id: "1", sessionID: "1" }, parts });
      for (const { text } of parts) console.log(text);`;
    project.write({ "../plugin.mjs": source });
    return spawnSync("node", ["../plugin.mjs"], { cwd: project.project, env: project.env, encoding: "utf8" });
  }
  for (const result of [gemini(), opencode()]) expect(result).toMatchObject({ status: 0, stdout: "", stderr: "" });

  await startEditor({ scratch: project, open: ["a.txt"] });
  const codex = runHook(project, home[".codex/hooks.json"].hooks.UserPromptSubmit[0].hooks[0], "UserPromptSubmit");
  for (const { stdout } of [gemini(), opencode(), codex]) expect(stdout).toContain(PLACE);

  const server = { ...home[".claude.json"].mcpServers.vim, cwd: project.project, env: project.env };
  const claude = await Agent.over(new StdioClientTransport(server));
  onTestFinished(() => claude.client.close());
  const { tool, input } = home[".claude/settings.json"].hooks.UserPromptSubmit[0].hooks[0];
  expect(await claude.ok(tool, { ...input, hook_event_name: "UserPromptSubmit", cwd: server.cwd })).toContain(PLACE);
  expect(await claude.ok("list_buffers")).toContain("a.txt");

  for (const agent of ["opencode", "claude", "codex", "gemini"]) runCommand(project, ["setup", agent, "--remove"]);
  expect(Object.keys(home).filter((name) => existsSync(inHome(name)))).toEqual([".codex/config.toml"]);
});

test("a home folder's name stays text in a hook's command", async () => {
  const project = makeScratch({ "a.txt": "", "../it's `a` $(home)/keep": "" });
  const env = { ...project.env, HOME: project.path("../it's `a` $(home)") };
  await startEditor({ scratch: project, open: ["a.txt"], env });
  runCommand(project, ["setup", "gemini"], { env });
  const { hooks } = JSON.parse(project.read(join(env.HOME, GEMINI_HOOKS)));
  expect(runHook(project, hooks.BeforeAgent[0].hooks[0], "BeforeAgent", env).stdout).toContain(PLACE);
});
