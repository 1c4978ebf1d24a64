// `npm run lint`: formatters, linters and type checkers. With --write, the formatters fix what they can.
import { spawnSync } from "node:child_process";
import { install } from "./packages.mjs";
import { findNeovim, fromCondaForge, run } from "./programs.mjs";

const write = process.argv.includes("--write");
const LUA = ["lua", "plugin", "rplugin", "scripts", "test"];

install(".");
run(process.execPath, ["scripts/check-layers.mjs"]);
run("node_modules/.bin/biome", ["check", "--error-on-warnings", ...(write ? ["--write"] : [])]);
run(fromCondaForge("stylua", { spec: "stylua=2.5" }), [...(write ? [] : ["--check"]), ...LUA]);
run("node_modules/.bin/tsc", []);

const luaFiles = spawnSync("git", ["ls-files", "--cached", "--others", "--exclude-standard", "*.lua"], {
  encoding: "utf8",
});
run(fromCondaForge("selene", { spec: "selene=0.29" }), ["--quiet", ...luaFiles.stdout.trim().split("\n")]);

const printRuntime = ["--clean", "--headless", "+lua io.write(vim.env.VIMRUNTIME)", "+quit"];
const VIMRUNTIME = spawnSync(findNeovim("0.12"), printRuntime, { encoding: "utf8" }).stdout;
const luals = fromCondaForge("lua-language-server", { spec: "lua-language-server=3.17" });
run(luals, ["--check=.", "--checklevel=Warning", "--logpath=.cache/luals"], { ...process.env, VIMRUNTIME });
