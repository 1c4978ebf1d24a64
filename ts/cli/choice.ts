import { attach, type Reached, Unreachable } from "../nvim/attach.ts";
import type { OpReply } from "../nvim/editor.ts";
import { embed } from "../nvim/embedded.ts";
import { Headless } from "../nvim/headless.ts";
import { isSameProject } from "../nvim/project.ts";
import { type ListedEditor, listedEditors, runningEditors } from "../nvim/registry.ts";
import { type Options, PERMISSION_FLAGS } from "./options.ts";

/** An editor that was found by its project serves us only while it stays there. */
export type Chosen = Reached & { byProject?: boolean };

/** The plugin's advice is a `:let`, which nobody can type in an embedded editor. */
function namingTheFlag(reply: OpReply): OpReply {
  if (reply.error?.code !== "PERMISSION_DENIED") return reply;
  const message = reply.error.message.replace(
    /run :let g:mcp_server_allow_(\w+) = 1/,
    (_, permission: keyof typeof PERMISSION_FLAGS) => `start nvim-mcp-server with --${PERMISSION_FLAGS[permission]}.`,
  );
  return { ...reply, error: { ...reply.error, message } };
}

/** Picks the editor. Once it has attached it never embeds, and once it has embedded it never attaches. */
export class Choice {
  /** True while an embedded editor starts, which has a time limit of its own. */
  embedding = false;

  private readonly options: Options;
  private readonly trace: (text: string) => void;
  private readonly inherited = process.env.NVIM || process.env.NVIM_LISTEN_ADDRESS;
  private mode: Options["mode"];
  private headless?: Headless;
  private stopped = false;

  constructor(options: Options, trace: (text: string) => void) {
    this.options = options;
    this.trace = trace;
    this.mode = options.mode === "auto" && (options.address || this.inherited) ? "attach" : options.mode;
  }

  /** Whether the flags and the environment settle it, so that nothing is gained by waiting for the first call. */
  get isSettled(): boolean {
    return this.mode === "embedded" || Boolean(this.options.address || this.inherited);
  }

  /** The listed editor that would be picked now. It is not asked. */
  likely(): ListedEditor | undefined {
    if (this.mode === "embedded") return undefined;
    const address = this.options.address ?? this.inherited;
    return listedEditors().find(({ socket, cwd }) => (address ? socket === address : this.isOurs(cwd)));
  }

  isOurs(directory: string): boolean {
    return isSameProject(directory, this.options.cwd);
  }

  async reach(): Promise<Chosen> {
    if (this.mode === "embedded") return this.embed();
    if (this.options.address) return this.attach(this.options.address);
    let failure: unknown;
    if (this.inherited) {
      try {
        return await this.attach(this.inherited);
      } catch (error) {
        // A Neovim that was started again has another socket, but is listed under the same project.
        if (!(error instanceof Unreachable)) throw error;
        failure = error;
      }
    }
    const listed = (await runningEditors()).find(({ cwd }) => this.isOurs(cwd));
    if (listed) return { ...(await this.attach(listed.socket)), byProject: true };
    if (this.mode === "auto") return this.embed();
    const remedy = "Ask the user to run :McpServerStart in one that is there, then try again.";
    throw failure ?? new Error(`No running Neovim serves ${this.options.cwd}. ${remedy}`);
  }

  /** Ends the embedded editor, even one that is still starting. */
  async stop(): Promise<void> {
    this.stopped = true;
    await this.headless?.stop();
  }

  private async attach(address: string): Promise<Reached> {
    this.mode = "attach";
    const reached = await attach(address);
    if (this.options.allowed.length === 0) return reached;
    return { ...reached, introduction: `${reached.introduction} Its globals decide what is allowed, not --allow flags.` };
  }

  private async embed(): Promise<Reached> {
    if (this.stopped) throw new Error("nvim-mcp-server is stopping.");
    const { nvim, clean, cwd, allowed, groups } = this.options;
    const permissions = Object.keys(PERMISSION_FLAGS).map((name) => [`allow_${name}`, allowed.includes(name)]);
    const imposed = { ...Object.fromEntries(permissions), autosave: true, review: false, tools: groups };
    const options = { nvim, clean, cwd, imposed, trace: this.trace };
    this.headless = new Headless(options);
    this.embedding = true;
    const reached = await embed(this.headless, options).finally(() => {
      this.embedding = false;
    });
    this.mode = "embedded";
    return { ...reached, run: async (...call) => namingTheFlag(await reached.run(...call)) };
  }
}
