// Fills a folder once, even when several runs want it at the same time.
import { existsSync, mkdirSync, readFileSync, readlinkSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

/**
 * @param {string} lock a symlink whose target is its holder's process id
 * @returns {boolean} whether this process now holds it
 */
function take(lock) {
  try {
    symlinkSync(String(process.pid), lock);
    return true;
  } catch (error) {
    if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EEXIST") throw error;
  }
  try {
    process.kill(Number(readlinkSync(lock)), 0);
  } catch (error) {
    // The holder's install failed or was interrupted.
    if (/** @type {NodeJS.ErrnoException} */ (error).code === "ESRCH") rmSync(lock, { force: true });
  }
  return false;
}

/**
 * The folder is deleted first, so no file is ever rewritten: another checkout may share it through a hard link.
 * @param {string} folder
 * @param {string} contents names what belongs in the folder. When it changes, the folder is filled anew.
 * @param {() => void} fill
 */
export function installOnce(folder, contents, fill) {
  const stamp = join(folder, ".installed");
  const isInstalled = () => existsSync(stamp) && readFileSync(stamp, "utf8") === contents;
  if (isInstalled()) return;
  const lock = `${folder}.lock`;
  mkdirSync(dirname(lock), { recursive: true });
  while (!take(lock)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
  if (!isInstalled()) {
    rmSync(folder, { recursive: true, force: true });
    fill();
    writeFileSync(stamp, contents);
  }
  rmSync(lock);
}
