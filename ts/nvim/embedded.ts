import { greet, type Reached } from "./attach.ts";
import type { Connection } from "./connection.ts";
import type { Headless, HeadlessOptions } from "./headless.ts";
import type { Link } from "./link.ts";
import type { Editor } from "./protocol.ts";

const START_MS = 20_000;
const PROMPT_CHECK_MS = 250;

const NAME = "The embedded Neovim";
const REMEDY = "Check that --nvim names Neovim 0.10 or later, and correct its config or use --config-mode minimal.";

/** What rplugin/node/mcp-server/bootstrap/embedded.lua reports once the config has run. */
interface Startup {
  asked: boolean;
  error?: string;
}

async function start({ connection, ended }: Headless) {
  const started = new Promise<Startup>((resolve) => {
    connection.onNotification((method, [startup]) => method === "mcp_server:started" && resolve(startup as Startup));
  });
  // Nobody is there to answer a question, and getchar() cannot be told from work, so this does not look first.
  const cancelQuestions = setInterval(() => connection.press("<Esc>"), PROMPT_CHECK_MS);
  let limit: NodeJS.Timeout | undefined;
  const failed = new Promise<never>((_, reject) => {
    const fail = (how: string) => reject(new Error(`${NAME} ${how} while starting. ${REMEDY}`));
    limit = setTimeout(fail, START_MS, `took more than ${START_MS / 1000} s`);
    void ended.then(fail);
  });
  try {
    const startup = await Promise.race([started, failed]);
    clearInterval(cancelQuestions);
    return { ...startup, link: await Promise.race([greet(connection, NAME), failed]) };
  } finally {
    clearInterval(cancelQuestions);
    clearTimeout(limit);
  }
}

/** Runs ops in an editor that has no user to take down a plugin's prompt, or to interrupt a runaway command. */
function unattended(link: Link, connection: Connection): Editor["run"] {
  let looking = false;
  async function cancelQuestion(): Promise<void> {
    if (looking) return;
    looking = true;
    const { mode, blocking } = await connection.mode();
    looking = false;
    if (blocking || /^[cr]/.test(mode)) connection.press("<Esc>");
  }
  return async (...call) => {
    const watch = setInterval(cancelQuestion, PROMPT_CHECK_MS);
    const reply = await link.run(...call);
    clearInterval(watch);
    // With no call in flight, nobody waits for whatever keeps it busy.
    if (reply.error?.code === "EDITOR_BUSY" && link.inFlight === 0) connection.press("<C-c>");
    return reply;
  };
}

/** Waits for a headless Neovim to start, and stops it if it does not. */
export async function embed(headless: Headless, { clean, cwd, nvim }: HeadlessOptions): Promise<Reached> {
  try {
    const { link, asked, error } = await start(headless);
    const introduction = [
      `Using an embedded headless Neovim in ${cwd}, with ${clean ? "no" : "the user's"} config. The user cannot see it.`,
      asked && "Its config asked a question at start, which was cancelled.",
      error && `Its config failed at start, so language servers may be missing: ${error}`,
    ];
    return {
      link,
      run: unattended(link, headless.connection),
      introduction: introduction.filter(Boolean).join(" "),
      directory: link.settings.cwd,
      gone: headless.ended.then((how) => `${NAME} ${how}, and its unsaved changes were lost.`),
      release: () => void headless.stop(),
    };
  } catch (error) {
    await headless.stop();
    if (!headless.isMissing) throw error;
    const cause = `Every tool needs Neovim 0.10 or later, research too, and it could not be run: ${nvim} was not found.`;
    throw new Error(`${cause} Ask the user to install Neovim, or to name it with --nvim.`);
  }
}
