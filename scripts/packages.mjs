// Installs npm packages when the lock file has changed, and builds.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT, run } from "./programs.mjs";

/** @param {string} folder relative to the project */
export function install(folder) {
  const lock = createHash("sha256")
    .update(readFileSync(join(ROOT, folder, "package-lock.json")))
    .digest("hex");
  const stamp = join(ROOT, folder, "node_modules", ".installed");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === lock) return;
  // The test programs' lock file lacks opencode's builds for some platforms, which `npm ci` would refuse.
  const command = folder === "." ? ["ci"] : ["install", "--no-save"];
  run("npm", [...command, "--include=dev", "--loglevel=error", "--prefix", join(ROOT, folder)]);
  writeFileSync(stamp, lock);
}

export function installAndBuild() {
  install(".");
  run(process.execPath, ["scripts/build.mjs"]);
}
