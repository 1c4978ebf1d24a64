// Node 20 runs no TypeScript, so a script is bundled first.
import { basename, join } from "node:path";
import { ROOT, run } from "./run.mjs";

/**
 * @param {string} entry relative to the project
 * @param {string[]} args
 * @param {NodeJS.ProcessEnv} [env]
 * @param {string[]} [wrapper] a command that runs Node
 */
export async function runTypeScript(entry, args, env, wrapper = []) {
  const { build } = await import("esbuild");
  const outfile = join(ROOT, ".cache", `${basename(entry, ".ts")}.mjs`);
  await build({
    entryPoints: [join(ROOT, entry)],
    outfile,
    bundle: true,
    platform: "node",
    format: "esm",
    packages: "external",
  });
  const [command = "", ...rest] = [...wrapper, process.execPath, outfile, ...args];
  run(command, rest, env);
}
