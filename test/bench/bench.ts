import { execFileSync } from "node:child_process";
import { cpus } from "node:os";
import { NVIM } from "../support/neovim.ts";
import { calls } from "./calls.ts";
import { cli } from "./cli.ts";
import { compact } from "./compact.ts";
import { disk } from "./disk.ts";
import { execute } from "./execute.ts";
import { footprint } from "./footprint.ts";
import { hooks } from "./hooks.ts";
import { large } from "./large.ts";
import { lsp } from "./lsp.ts";
import { reads, review } from "./review.ts";
import { servers, workspace } from "./servers.ts";
import { stalls } from "./stalls.ts";
import { turns } from "./turns.ts";

const SECTIONS = {
  calls,
  large,
  reads,
  review,
  stalls,
  footprint,
  execute,
  cli,
  compact,
  hooks,
  lsp,
  servers,
  workspace,
  disk,
  turns,
};

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SECTIONS);
const unknown = chosen.find((name) => !(name in SECTIONS));
if (unknown) {
  console.error(`There is no section ${unknown}. Choose from: ${Object.keys(SECTIONS).join(", ")}`);
  process.exit(2);
}

const neovim = execFileSync(NVIM, ["--version"], { encoding: "utf8" }).split("\n")[0];
console.log(`${neovim}, Node ${process.version}, ${cpus().length} x ${cpus()[0].model}`);
for (const name of chosen) {
  process.stdout.write(`\n### ${name}\n\n| Measure | Ours | Baseline | Target | |\n|---|---|---|---|---|\n`);
  await SECTIONS[name]();
}
process.exit(0);
