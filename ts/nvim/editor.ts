/** What Lua pushes to the host, so that authentication and the tool list never wait for the editor. */
export interface Settings {
  version: string;
  token?: string;
  /** The token is set but unusable, so every request is refused. */
  locked: boolean;
  groups: string[];
  custom: CustomListing[];
  cwd: string;
}

export interface CustomListing {
  name: string;
  description: string;
  /** A JSON Schema, as JSON. */
  schema: string;
  needs: string;
}

/** Who makes a call. */
export interface Caller {
  /** The MCP session id, or "" for clients without one. */
  session: string;
  client: string;
}

export interface OpRequest extends Caller {
  /** `family.name`: the op `name` in lua/mcp_server/ops/family.lua. */
  op: string;
  tool: string;
  group: string;
  args: object;
  /** Permissions that this client gives up. */
  withheld?: string[];
}

export interface OpReply {
  value?: unknown;
  error?: { code: string; message: string };
  notices?: string[];
}

export interface LogEntry {
  tool: string;
  client: string;
  outcome: string;
  target?: string;
  duration_ms?: number;
}

/** An editor as the protocol layer sees it. */
export interface Editor {
  readonly settings: Settings;
  /** Runs one op. It always settles, and never rejects: a failure is a reply with an error. */
  run(request: OpRequest, timeoutMs: number, signal: AbortSignal): Promise<OpReply>;
  /** Adds a call that never reached the editor to its activity log. */
  log(entry: LogEntry): void;
}
