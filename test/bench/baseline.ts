import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { ROOT } from "../support/neovim.ts";

let bundle: string | undefined;

/** Starts bare fastify, bundled as the host is, and resolves once it listens. */
export async function startFloor(socket?: string) {
  if (!bundle) {
    bundle = join(ROOT, ".cache/floor.cjs");
    const entryPoints = [join(ROOT, "test/bench/floor.ts")];
    buildSync({ entryPoints, outfile: bundle, bundle: true, platform: "node", external: ["neovim"] });
  }
  const child = spawn(process.execPath, [bundle, ...(socket ? [socket] : [])], {
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [line] = await once(child.stdout, "data");
  return { url: String(line).trim(), child };
}
