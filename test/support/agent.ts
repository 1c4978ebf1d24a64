import { setMaxListeners } from "node:events";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { RequestOptions } from "@modelcontextprotocol/sdk/shared/protocol.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { until } from "./neovim.ts";

export interface Result {
  text: string;
  notices: string;
  /** The error code, for a failure. */
  code?: string;
}

/** The SDK shares one signal among all its requests, and Node warns about the listeners that gather on it. */
const quietFetch: typeof fetch = (url, init) => {
  if (init?.signal) setMaxListeners(0, init.signal);
  return fetch(url, init);
};

/** A real MCP client. */
export class Agent {
  readonly client: Client;

  private constructor(name: string) {
    this.client = new Client({ name, version: "1" });
  }

  static async over(transport: Transport, name = "tester"): Promise<Agent> {
    const agent = new Agent(name);
    await agent.client.connect(transport);
    return agent;
  }

  static connect(url: string, name?: string, headers?: Record<string, string>): Promise<Agent> {
    return Agent.over(
      new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers }, fetch: quietFetch }),
      name,
    );
  }

  async call(name: string, args: object = {}, options?: RequestOptions): Promise<Result> {
    const result = await this.client.callTool({ name, arguments: { ...args } }, undefined, options);
    const [text, notices = ""] = (result.content as { text: string }[]).map((block) => block.text);
    return { text, notices, code: result.isError ? text.slice(0, text.indexOf(":")) : undefined };
  }

  /** Calls again while the failure has this code and says to try again, as it may on a slow machine. */
  retrying(code: string, name: string, args: object, timeoutMs: number): Promise<Result> {
    const attempt = async () => {
      const result = await this.call(name, args);
      return result.code === code && result.text.includes("Try again in a moment") ? undefined : result;
    };
    return until(attempt, `${name} to get past ${code}`, timeoutMs);
  }

  /** The text of a call that must succeed. */
  async ok(name: string, args?: object): Promise<string> {
    const { text, code } = await this.call(name, args);
    if (code) throw new Error(`${name} failed: ${text}`);
    return text;
  }

  async json(name: string, args?: object) {
    return JSON.parse(await this.ok(name, args));
  }

  /** The text of a call that must fail with this code. */
  async fails(code: string, name: string, args?: object): Promise<string> {
    const result = await this.call(name, args);
    if (result.code !== code) throw new Error(`${name} should fail with ${code}, but gave: ${result.text}`);
    return result.text;
  }
}
