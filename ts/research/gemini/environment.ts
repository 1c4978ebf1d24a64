// The environment of the Gemini CLI: the user's, with nothing that a project could add to it.
import { readFile, realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

const FIXED = {
  // With this and --skip-trust, the project's settings and hooks stay unread, also in a folder that the user trusts.
  GEMINI_CLI_TRUST_WORKSPACE: "false",
  // A container would not see the policy file, and the CLI is silent about a missing one.
  GEMINI_SANDBOX: "false",
  // It would write a file into the project.
  GEMINI_WRITE_SYSTEM_MD: "false",
  // It would add other folders to every search.
  GEMINI_CLI_IDE_WORKSPACE_PATH: "",
  // It would start itself a second time, only to get a larger heap.
  GEMINI_CLI_NO_RELAUNCH: "true",
  NO_BROWSER: "true",
  NO_COLOR: "1",
};

/** The CLI takes these even from a folder that it does not trust. */
const SIGN_IN = ["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"];

/** A folder and all that hold it, the innermost first. */
export function withParents(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...withParents(dirname(folder))];
}

/** Empty for what is not a regular file, since reading a pipe could wait for ever. */
export async function textOf(path: string): Promise<string> {
  try {
    return (await stat(path)).isFile() ? await readFile(path, "utf8") : "";
  } catch {
    return "";
  }
}

/**
 * The CLI loads the nearest .env file, which could name another API address, a file to send or one to write.
 * It keeps a variable that is set already, so each name in a file that is not the user's own gets an empty value.
 */
async function blanks(cwd: string): Promise<Record<string, string>> {
  const home = await realpath(homedir()).catch(homedir);
  const files = withParents(cwd)
    .filter((folder) => folder !== home)
    .flatMap((folder) => [join(folder, ".gemini/.env"), join(folder, ".env")]);
  const text = (await Promise.all(files.map(textOf))).join("\n");
  const names = [...text.matchAll(/^[^\S\r\n]*(?:export\s+)?([\w.-]+)\s*[=:]/gm)].map(([, name = ""]) => name);
  return Object.fromEntries(names.filter((name) => !SIGN_IN.includes(name)).map((name) => [name, ""]));
}

export async function environmentFor(cwd: string, scratch: string): Promise<NodeJS.ProcessEnv> {
  // On a failure the CLI writes the whole conversation to the temporary folder.
  return { ...(await blanks(cwd)), ...process.env, ...FIXED, PWD: cwd, TMPDIR: scratch };
}
