// Installs npm packages when their lock file has changed, and builds when the source has.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { installOnce } from "./install-once.mjs";
import { ROOT, run } from "./run.mjs";

/** @param {"." | "test"} name the top folder has what the bundle needs, and test/ has the test runner and the linters */
export function install(name) {
  const folder = join(ROOT, name);
  const lock = createHash("sha256")
    .update(readFileSync(join(folder, "package-lock.json")))
    .digest("hex");
  installOnce(join(folder, "node_modules"), lock, () =>
    run("npm", ["ci", "--include=dev", "--ignore-scripts", "--prefer-offline", "--loglevel=error", "--prefix", folder]),
  );
}

/** Where the build lists the files that it read and wrote. */
export const BUILD_RECORD = join(ROOT, ".cache/build.json");

function isBuilt() {
  if (!existsSync(BUILD_RECORD)) return false;
  const built = statSync(BUILD_RECORD).mtimeMs;
  /** @type {string[]} */
  const files = JSON.parse(readFileSync(BUILD_RECORD, "utf8"));
  return files.every((file) => (statSync(join(ROOT, file), { throwIfNoEntry: false })?.ctimeMs ?? Infinity) <= built);
}

export function installAndBuild() {
  install(".");
  if (!isBuilt()) run(process.execPath, ["scripts/build.mjs"]);
}
