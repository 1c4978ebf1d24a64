import { type ChildProcess, spawn } from "node:child_process";
import { join } from "node:path";
import { killGroup } from "../kill-group.ts";
import { ROOT } from "./attach.ts";
import { type Connection, connectGuarded } from "./connection.ts";

/** For where there is no shell to run LAST_RESORT. */
const QUIT_MS = 3000;
const MAX_STDERR_LENGTH = 600;

/**
 * Neovim quits when its input closes, unless it is stuck in a loop. This outlives even our SIGKILL: a second after
 * its own input closes, it ends a stuck Neovim and its jobs, each of which leads a process group. What vim.system()
 * started is in Neovim's own group, and is left even by a Neovim that quits. stop.sh is spared, as it ends what
 * terminals started.
 */
const LAST_RESORT = `read _
for _ in 1 2 3 4 5 6 7 8 9 10; do kill -0 "$1" || break; sleep 0.1; done
cleaners=$(pgrep -P "$1" -f terminal/stop.sh)
for job in $(pgrep -P "$1" | grep -vxF "\${cleaners:-none}"); do kill -9 "-$job"; done
kill -9 "-$1"`;

export interface HeadlessOptions {
  nvim: string;
  clean: boolean;
  cwd: string;
  /** The plugin's options that the flags set, without their prefix. */
  imposed: Record<string, unknown>;
  trace(text: string): void;
}

function environment(imposed: object): NodeJS.ProcessEnv {
  // These name the user's own editor, and some plugins would hand our files over to it.
  const { NVIM, NVIM_LISTEN_ADDRESS, NVIM_MCP_URL, ...rest } = process.env;
  return {
    ...rest,
    NVIM_MCP_EMBEDDED_SCRIPT: join(ROOT, "rplugin/node/mcp-server/bootstrap/embedded.lua"),
    NVIM_MCP_EMBEDDED_OPTIONS: JSON.stringify(imposed),
  };
}

/** The process of a headless Neovim that we own. */
export class Headless {
  readonly connection: Connection;
  /** Settles with how it ended, as the rest of a sentence. */
  readonly ended: Promise<string>;
  /** There is no such program. */
  isMissing = false;
  private readonly child: ChildProcess;
  private readonly guard?: ChildProcess;

  constructor({ nvim, clean, cwd, imposed, trace }: HeadlessOptions) {
    // Without swap and ShaDa files, it leaves nothing for the user's own editor to trip over.
    const flags = ["--embed", "--headless", "-n", "-i", "NONE", ...(clean ? ["--clean"] : [])];
    const detached = process.platform !== "win32";
    const child = spawn(nvim, [...flags, "--cmd", "lua dofile(vim.env.NVIM_MCP_EMBEDDED_SCRIPT)"], {
      cwd,
      env: { ...environment(imposed), PWD: cwd },
      detached,
    });
    this.child = child;
    this.connection = connectGuarded(child.stdout, child.stdin);

    let stderr = "";
    child.stderr.on("data", (chunk) => {
      trace(`nvim: ${chunk}`);
      stderr = (stderr + chunk).slice(-MAX_STDERR_LENGTH);
    });
    const guard =
      detached && child.pid
        ? spawn("/bin/sh", ["-c", LAST_RESORT, "sh", String(child.pid)], {
            stdio: ["pipe", "ignore", "ignore"],
            detached,
          })
        : undefined;
    guard?.on("error", (error) => trace(error.message));
    this.guard = guard;

    this.ended = new Promise((resolve) => {
      child.on("error", (error: NodeJS.ErrnoException) => {
        this.isMissing = error.code === "ENOENT";
        resolve(`could not be run (${error.message})`);
      });
      child.on("exit", (code, signal) => {
        if (detached && child.pid) killGroup(child.pid);
        guard?.kill("SIGKILL");
        const said = stderr.trim() && `, saying: ${stderr.trim().replace(/\s+/g, " ")}`;
        resolve(`ended (${signal ?? `exit code ${code}`}${said})`);
      });
    });
  }

  /** Lets it quit by itself first, so that it stops its language servers and terminals. */
  async stop(): Promise<void> {
    this.child.stdin?.end();
    this.guard?.stdin?.destroy();
    const force = setTimeout(() => this.child.kill("SIGKILL"), QUIT_MS);
    await this.ended;
    clearTimeout(force);
  }
}
