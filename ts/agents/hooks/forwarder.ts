// The hooks that an agent sends as calls to nvim-mcp-server. They go the way of all others, not through its editor,
// which it might have to start.
import { EXIT, sendHook } from "./client.ts";

export class HookForwarder {
  private readonly directory: string;
  private last?: { agent: string; session: string };

  constructor(directory: string) {
    this.directory = directory;
  }

  forward(agent: string, payload: unknown, session: string): Promise<string> {
    this.last = { agent, session };
    return sendHook(this.directory, { agent, payload, session, pid: process.ppid });
  }

  /** Reports that the agent has gone. */
  async close(): Promise<void> {
    const { last } = this;
    if (last) await this.forward(last.agent, { hook_event_name: EXIT, cwd: this.directory }, last.session);
  }
}
