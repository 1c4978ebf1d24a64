// `npm run lint`: formatters, linters and type checkers. With --write, the formatters fix what they can.
import { spawnSync } from "node:child_process";
import { install } from "./packages.mjs";
import { findNeovim, programPath } from "./programs.mjs";
import { run } from "./run.mjs";

const write = process.argv.includes("--write");
const LUA = ["build.lua", "lua", "plugin", "rplugin", "scripts", "test"];

install(".");
install("test");
run(process.execPath, ["scripts/check-layers.mjs"]);
run("test/node_modules/.bin/biome", ["check", "--error-on-warnings", ...(write ? ["--write"] : [])]);
run(programPath("stylua"), [...(write ? [] : ["--check"]), ...LUA]);
run("test/node_modules/.bin/tsc", []);

const luaFiles = spawnSync("git", ["ls-files", "--cached", "--others", "--exclude-standard", "*.lua"], {
  encoding: "utf8",
});
run(programPath("selene"), ["--quiet", ...luaFiles.stdout.trim().split("\n")]);

const printRuntime = ["--clean", "--headless", "+lua io.write(vim.env.VIMRUNTIME)", "+quit"];
const VIMRUNTIME = spawnSync(findNeovim("0.12"), printRuntime, { encoding: "utf8" }).stdout;
const luals = programPath("lua-language-server");
run(luals, ["--check=.", "--checklevel=Warning", "--logpath=.cache/luals"], { ...process.env, VIMRUNTIME });
