import { PassThrough, type Readable } from "node:stream";
import { attach } from "neovim/lib/attach/attach.js";
import type { Logger } from "neovim/lib/utils/logger.js";

/** A msgpack-RPC connection to Neovim. */
export interface Connection {
  /** Runs constant Lua source. Data goes in `args`, never into the source. */
  request(lua: string, args: unknown[]): Promise<unknown>;
  notify(lua: string, args: unknown[]): void;
  /** Neovim's number for this connection. This and the next two work even while a prompt is up. */
  channel(): Promise<number>;
  mode(): Promise<{ mode: string; blocking: boolean }>;
  press(keys: string): void;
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
    channel: () => nvim.channelId,
    mode: () => nvim.request("nvim_get_mode", []),
    press: (keys) => nvim.notify("nvim_input", [keys]),
    onNotification: (listener) => void nvim.on("notification", listener),
    onClose(listener) {
      nvim.on("disconnect", listener);
      reader.on("error", listener);
      writer.on("error", listener);
    },
  };
}

/** The first byte of a msgpack-RPC message: an array of three or four. */
const MESSAGE_STARTS = [0x93, 0x94];

/**
 * For a peer that may vanish or may not be Neovim. The package crashes the process on a broken stream and on
 * bytes of another protocol, so it reads a copy that only ever ends.
 */
export function connectGuarded(reader: Readable, writer: NodeJS.WritableStream): Connection {
  const copy = new PassThrough();
  let isNeovim: boolean | undefined;
  reader.on("data", (chunk: Buffer) => {
    isNeovim ??= MESSAGE_STARTS.includes(chunk[0] ?? 0);
    if (isNeovim) copy.write(chunk);
    else reader.destroy();
  });
  reader.on("error", ignore).on("close", () => copy.end());
  writer.on("error", ignore);
  return connect(copy, writer);
}
