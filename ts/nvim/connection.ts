import { attach } from "neovim/lib/attach/attach.js";
import type { Logger } from "neovim/lib/utils/logger.js";

/** A msgpack-RPC connection to Neovim. */
export interface Connection {
  /** Runs constant Lua source. Data goes in `args`, never into the source. */
  request(lua: string, args: unknown[]): Promise<unknown>;
  notify(lua: string, args: unknown[]): void;
  onNotification(listener: (method: string, args: unknown[]) => void): void;
  onClose(listener: () => void): void;
}

// Without a logger of its own, the package takes over `console`.
const ignore = () => silent;
const silent = { level: "error", info: ignore, warn: ignore, error: ignore, debug: ignore } as unknown as Logger;

export function connect(reader: NodeJS.ReadableStream, writer: NodeJS.WritableStream): Connection {
  const nvim = attach({ reader, writer, options: { logger: silent } });
  return {
    request: (lua, args) => nvim.request("nvim_exec_lua", [lua, args]),
    notify: (lua, args) => nvim.notify("nvim_exec_lua", [lua, args]),
    onNotification: (listener) => void nvim.on("notification", listener),
    onClose(listener) {
      nvim.on("disconnect", listener);
      reader.on("error", listener);
      writer.on("error", listener);
    },
  };
}
