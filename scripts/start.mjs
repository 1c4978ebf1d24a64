// `npm start`: opens Neovim with the plugin serving on 8765. Arguments go to Neovim.
import { spawn } from "node:child_process";
import { join } from "node:path";
import { installAndBuild } from "./packages.mjs";
import { findNeovim } from "./programs.mjs";
import { ROOT } from "./run.mjs";

installAndBuild();
const headless = !(process.stdin.isTTY && process.stdout.isTTY);
const flags = [...(headless ? ["--headless"] : []), "--cmd", "lua dofile(vim.env.MCP_SERVER_START)"];
const nvim = spawn(findNeovim(), [...flags, ...process.argv.slice(2)], {
  cwd: process.env.INIT_CWD,
  stdio: [headless ? "ignore" : "inherit", "inherit", "inherit"],
  env: { ...process.env, MCP_SERVER_START: join(ROOT, "scripts/start.lua") },
});
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => nvim.kill());
nvim.on("exit", (code) => process.exit(code ?? 1));

// npm passes a signal to its shell only, which ends without passing it on.
const parent = process.ppid;
if (headless) setInterval(() => process.ppid !== parent && nvim.kill(), 500);
