// @heavy
// @unconfined since npm needs its registry
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { connect, makeScratch, startEditor, startNeovim } from "../support/editor.ts";
import { NVIM, until } from "../support/neovim.ts";
import { copySource } from "../support/source.ts";

const INSTALL_MS = 300_000;
const FOLDER = "my plugin";

/** With the real home folder, for npm's registry settings and its cache. NODE_ENV would leave packages out. */
const FOR_NPM = { ...process.env, NODE_ENV: "production", npm_config_prefer_offline: "true" };

const run = promisify(execFile);

async function expectSmallAndServing(root: string) {
  const { stdout } = await run("du", ["-sk", join(root, "node_modules")]);
  expect(Number.parseInt(stdout, 10) * 1024).toBeLessThanOrEqual(80_000_000);
  expect(existsSync(join(root, "test/node_modules"))).toBe(false);
  const init = `vim.opt.runtimepath:prepend(${JSON.stringify(root)})`;
  const { agent } = await startEditor({ plugin: false, init, files: { "a.txt": "one\n" } });
  expect(await agent.ok("get_buffer", { buffer_path: "a.txt" })).toContain("1: one");
}

// lazy.nvim is in no registry. This runs the file as it does: in a coroutine that it resumes until the end.
const AS_LAZY = `
  local task = coroutine.create(assert(loadfile(...)))
  _G.shown = {}
  local function step()
    local ok, message = coroutine.resume(task)
    shown[#shown + 1] = message
    if coroutine.status(task) == "dead" then _G.outcome = ok and "built" or "failed" else vim.defer_fn(step, 20) end
  end
  step()`;

test("as lazy.nvim runs it, build.lua needs no shell and lets the user type", { timeout: INSTALL_MS }, async () => {
  const root = copySource(FOLDER).path(FOLDER);
  const nvim = await startNeovim({ plugin: false, init: "vim.o.shell = 'absent'" });
  await nvim.lua("for name, value in pairs(...) do vim.env[name] = value end", { ...FOR_NPM, SHELL: "absent" });
  await nvim.lua(AS_LAZY, join(root, "build.lua"));
  await nvim.type("ityped<Esc>");
  expect([await nvim.lines(), await nvim.lua("return outcome")]).toEqual([["typed"], null]);
  await until(() => nvim.lua("return outcome"), "the build", INSTALL_MS);
  expect(await nvim.lua("return { outcome, shown }")).toEqual([
    "built",
    ["Installing npm packages", "Bundling the server"],
  ]);
  await expectSmallAndServing(root);
});

test.each(["nvim -l build.lua", "npm ci --include=dev && npm run build"])(
  "`%s` builds the server from at most 80 MB of packages",
  { timeout: INSTALL_MS },
  async (line) => {
    const root = copySource(FOLDER).path(FOLDER);
    await run("sh", ["-c", line], { cwd: root, env: { ...FOR_NPM, PATH: `${dirname(NVIM)}:${process.env.PATH}` } });
    await expectSmallAndServing(root);
  },
);

test("build.lua names a missing Node or npm, and passes on why npm failed", async () => {
  const source = copySource();
  const build = (env: NodeJS.ProcessEnv) => run(NVIM, ["-l", source.path("build.lua")], { env });
  const failure = (text: string) => ({ code: 1, stderr: expect.stringContaining(text) });
  await expect(build({ ...source.env, PATH: source.home })).rejects.toMatchObject(failure("Node was not found"));
  symlinkSync(process.execPath, join(source.home, "node"));
  await expect(build({ ...source.env, PATH: source.home })).rejects.toMatchObject(failure("npm was not found"));
  source.write({ "package-lock.json": "cut short" });
  await expect(build({ ...FOR_NPM, npm_config_loglevel: "silent" })).rejects.toMatchObject(
    failure("package-lock.json"),
  );
});

test("in a new clone, `npm start` installs, builds and serves", { timeout: INSTALL_MS }, async () => {
  const source = copySource();
  const { root } = makeScratch();
  // Neovim must not see the real home folder that npm gets.
  const args = ["start", "--", "--clean", "--cmd", `let $HOME = '${root}'`, "--cmd", "let g:mcp_server_port = 0"];
  const folders = { XDG_STATE_HOME: root, XDG_DATA_HOME: root, XDG_CACHE_HOME: root, XDG_RUNTIME_DIR: root };
  const env = { ...FOR_NPM, ...folders, PATH: `${dirname(NVIM)}:${process.env.PATH}` };
  const npm = spawn("npm", args, { cwd: source.project, env, detached: true });
  const closed = once(npm, "close");
  onTestFinished(async () => {
    process.kill(-npm.pid);
    await closed;
  });
  const chunks: Buffer[] = [];
  for (const stream of [npm.stdout, npm.stderr]) stream.on("data", (chunk) => chunks.push(chunk));
  const [url] = await until(() => chunks.join("").match(/http:\/\/127[\d.:]+\/mcp/), "the URL", INSTALL_MS);
  expect(await (await connect(url)).json("get_cursor")).toMatchObject({ line: 1 });
});
