// npm runs this after installing the dependencies, and before packing.
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { ROOT, run } from "./run.mjs";

/**
 * For `npm install --global` from a git URL, npm links its temporary clone into the global folder, unpacks the
 * package through that link, and deletes the clone. A folder in the link's place keeps the package.
 */
function unlinkTemporaryClone() {
  const { _PACOTE_NO_PREPARE_: fromGit, npm_config_global_prefix: prefix, npm_package_name: name } = process.env;
  if (!fromGit || !prefix || !name) return;
  const link = join(prefix, process.platform === "win32" ? "" : "lib", "node_modules", name);
  if (existsSync(link) && lstatSync(link).isSymbolicLink() && realpathSync(link) === realpathSync(ROOT)) {
    unlinkSync(link);
    mkdirSync(link);
  }
}

unlinkTemporaryClone();
// A global install, and NODE_ENV=production, leave the build's dependencies out.
if (!existsSync(join(ROOT, "node_modules/esbuild"))) {
  run("npm", ["ci", "--include=dev", "--ignore-scripts", "--global=false", "--location=project", "--prefix", ROOT]);
}
await import("./build.mjs");
