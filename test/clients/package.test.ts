// @heavy
// @unconfined since npm needs its registry
import { execFile } from "node:child_process";
import { existsSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished, test } from "vitest";
import { Agent } from "../support/agent.ts";
import { launch, MINIMAL } from "../support/command.ts";
import { git, makeScratch } from "../support/editor.ts";
import { ROOT, type Scratch } from "../support/neovim.ts";
import { copySource } from "../support/source.ts";

const INSTALL_MS = 300_000;

/** With the real home folder, for its registry settings and its cache. */
const npm = (cwd: string, ...args: string[]) =>
  promisify(execFile)("npm", [...args, "--prefer-offline", "--no-audit", "--no-fund"], { cwd });

const SOURCES = {
  async "npm pack"(source: Scratch) {
    symlinkSync(join(ROOT, "node_modules"), source.path("node_modules"));
    await npm(source.project, "pack", "--pack-destination", source.home);
    return join(source.home, readdirSync(source.home)[0]);
  },
  async "a local git URL"(source: Scratch) {
    git(source, "init", "--quiet");
    git(source, "add", ".");
    git(source, "commit", "--quiet", "--message", "all");
    return `git+file://${source.project}`;
  },
};

test.each(Object.entries(SOURCES))(
  "installed from %s, the command edits a file through an embedded Neovim",
  async (_, prepare) => {
    const source = copySource();
    const project = makeScratch({ "a.txt": "one\n" });
    const prefix = join(project.home, "npm");
    await npm(project.home, "install", "--global", "--prefix", prefix, await prepare(source));
    source.remove();

    const flags = [...MINIMAL, "--allow-edit", "--allow-save"];
    const command = { ...launch(project, []), command: join(prefix, "bin/nvim-mcp-server"), args: flags };
    const agent = await Agent.over(new StdioClientTransport(command));
    onTestFinished(() => agent.client.close());
    await agent.ok("edit_text", { buffer_path: "a.txt", old_text: "one", new_text: "1" });
    expect(project.read("a.txt")).toBe("1\n");
    const loadedLater = ["dist/modern.js", "dist/host.js", "research-policy.toml", "bootstrap/attach.lua"];
    const folder = join(prefix, "lib/node_modules/mcp-server.nvim/rplugin/node/mcp-server");
    expect(loadedLater.filter((name) => !existsSync(join(folder, name)))).toEqual([]);
  },
  INSTALL_MS,
);
