import { once } from "node:events";
import { createConnection, type Socket } from "node:net";
import { BUSY_MS } from "../limits.ts";

const HOST_AND_PORT = /^(?:\[([\da-f:.]+)\]|([^/\\]+)):(\d+)$/i;

/** Connects to a socket path or to `host:port`. */
export async function openSocket(address: string): Promise<Socket> {
  const [, bracketed, host, port] = address.match(HOST_AND_PORT) ?? [];
  const socket = port
    ? createConnection({ host: bracketed ?? host, port: Number(port), noDelay: true, keepAlive: true })
    : createConnection({ path: address });
  const limit = setTimeout(() => socket.destroy(new Error("no answer")), BUSY_MS);
  try {
    await once(socket, "connect");
    return socket;
  } finally {
    clearTimeout(limit);
  }
}

export function isNobodyThere(error: unknown): boolean {
  const { code } = error as NodeJS.ErrnoException;
  return code === "ENOENT" || code === "ECONNREFUSED";
}
