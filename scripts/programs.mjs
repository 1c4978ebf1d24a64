// Finds or installs the programs that come from conda-forge, in the ignored folder .tools.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));

const DEFAULT_NEOVIM = "0.11";

/**
 * Runs a command in the project, and ends this process if it fails.
 * @param {string} command
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env]
 */
export function run(command, args, env = process.env) {
  const { status, error } = spawnSync(command, args, { cwd: ROOT, stdio: "inherit", env });
  if (error) console.error(`Cannot run ${command}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

/** @param {string} name */
export function onPath(name) {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));
}

/**
 * @param {string} name the program's, and its package's unless `spec` is given
 * @param {{ spec?: string, folder?: string, advice?: string }} [options]
 * @returns {string} the program's path
 */
export function fromCondaForge(name, { spec = name, folder = name, advice = `Install ${name}` } = {}) {
  const prefix = join(ROOT, ".tools", folder);
  const program = join(prefix, "bin", name);
  if (existsSync(program)) return program;
  const conda = ["micromamba", "mamba", "conda"].map(onPath).find(Boolean);
  if (!conda) {
    console.error(`${advice}, or install micromamba and this script will get it from conda-forge.`);
    process.exit(1);
  }
  console.error(`Installing ${spec} from conda-forge into .tools/${folder}`);
  run(conda, ["create", "--quiet", "--yes", "--prefix", prefix, "--override-channels", "-c", "conda-forge", spec]);
  return program;
}

/**
 * The Neovim on PATH if it is 0.10 or later, else one from conda-forge.
 * @param {string} [version] such as "0.10", to insist on that one
 */
export function findNeovim(version) {
  const own = onPath("nvim");
  const found = own && spawnSync(own, ["--version"], { encoding: "utf8" }).stdout?.match(/v(\d+)\.(\d+)/);
  if (own && found) {
    const recent = Number(found[1]) > 0 || Number(found[2]) >= 10;
    if (version ? version === `${found[1]}.${found[2]}` : recent) return own;
  }
  const wanted = version ?? DEFAULT_NEOVIM;
  const advice = `Install Neovim ${version ?? "0.10 or later"} (https://neovim.io)`;
  return fromCondaForge("nvim", { spec: `nvim=${wanted}`, folder: `nvim-${wanted}`, advice });
}
