import { once } from "node:events";
import { createServer, type RequestListener, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import type { Service } from "../mcp/pipeline.ts";
import type { Settings } from "../nvim/protocol.ts";
import { createApp } from "./app.ts";
import { isLoopback } from "./guards.ts";
import { streamableHttp } from "./streamable.ts";

const MAX_PORTS_TRIED = 100;
/** Longer than clients keep an idle connection, so that they never reuse one that we are closing. */
const KEEP_ALIVE_MS = 20 * 60_000;
/** Node wakes up this often to look for stalled requests. */
const CONNECTION_CHECK_MS = 2 ** 31 - 1;

export interface ListenOptions {
  port: number;
  /** Loopback, on IPv4 and IPv6, if absent. */
  host?: string;
  /** Take the next free port if that one is taken. */
  search?: boolean;
}

export interface Listener {
  url: string;
  port: number;
  /** Frees the port at once. Answers on their way out still leave. */
  close(): void;
  /** Tells the clients, if their list of tools has changed. */
  settingsChanged(before: Settings, after: Settings): void;
}

const codeOf = (error: unknown) => (error as NodeJS.ErrnoException).code;

async function bind(handler: RequestListener, host: string, port: number): Promise<Server> {
  const options = { keepAliveTimeout: KEEP_ALIVE_MS, connectionsCheckingInterval: CONNECTION_CHECK_MS };
  const server = createServer(options, handler).listen(port, host);
  await once(server, "listening");
  return server;
}

async function bindAll(handler: RequestListener, host: string | undefined, port: number): Promise<Server[]> {
  const both = host === undefined || host === "localhost";
  const first = await bind(handler, both ? "127.0.0.1" : host, port);
  if (!both) return [first];
  try {
    return [first, await bind(handler, "::1", (first.address() as AddressInfo).port)];
  } catch (error) {
    // A machine may have no IPv6. But if another program holds the port there, `localhost` could reach it.
    if (codeOf(error) !== "EADDRINUSE") return [first];
    first.close();
    throw error;
  }
}

function urlOf({ address, port }: AddressInfo): string {
  const host = address === "0.0.0.0" || address === "::" ? "127.0.0.1" : address;
  return `http://${host.includes(":") ? `[${host}]` : host}:${port}/mcp`;
}

export async function listen(service: Service, { port, host, search }: ListenOptions): Promise<Listener> {
  const mcp = streamableHttp(service);
  const app = createApp(service, mcp, host !== undefined && !isLoopback(host));
  await app.ready();
  for (let attempt = 0; ; attempt++) {
    try {
      const servers = await bindAll(app.routing, host, port && port + attempt);
      const address = servers[0]?.address() as AddressInfo;
      const close = () => {
        mcp.close();
        for (const server of servers) server.close();
      };
      return { url: urlOf(address), port: address.port, close, settingsChanged: mcp.settingsChanged };
    } catch (error) {
      const retry = (search || port === 0) && attempt < MAX_PORTS_TRIED && port + attempt < 65535;
      if (codeOf(error) !== "EADDRINUSE" || !retry) throw error;
    }
  }
}
