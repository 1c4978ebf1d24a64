// The editors that serve, as lua/mcp_server/server/discovery.lua lists them.
import { readdirSync, readFileSync, unlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { isNobodyThere, openSocket } from "./address.ts";
import { connectGuarded } from "./connection.ts";
import type { Settings } from "./protocol.ts";

export interface ListedEditor extends Pick<Settings, "cwd" | "groups" | "custom"> {
  pid: number;
  socket: string;
  url: string;
  /** When the user was last in it, in epoch milliseconds. */
  focused: number;
}

/** An editor that is at a prompt does not answer, and must not hold up the choice of another. */
const ASK_MS = 500;

const lastFocusedFirst = (a: ListedEditor, b: ListedEditor) => b.focused - a.focused;
const folder = () => join(homedir(), ".local/state/mcp-server.nvim/editors");

/** The folder may be missing or read-only, and an entry may go at any moment. */
function attempt<Value>(work: () => Value): Value | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

function read(name: string): ListedEditor[] {
  const entry = attempt(() => JSON.parse(readFileSync(join(folder(), name), "utf8")));
  const texts = [entry?.socket, entry?.url, entry?.cwd].every((value) => typeof value === "string");
  return texts && name === `${entry.pid}.json` && [entry.groups, entry.custom].every(Array.isArray) ? [entry] : [];
}

/** The last focused first. Some may have ended. */
export function listedEditors(): ListedEditor[] {
  return (attempt(() => readdirSync(folder())) ?? []).flatMap(read).sort(lastFocusedFirst);
}

/** A process number can be used again, and so can a socket's path, so both must hold. */
async function isRunning({ pid, socket }: ListedEditor): Promise<boolean> {
  try {
    (await openSocket(socket)).destroy();
    return process.kill(pid, 0);
  } catch (error) {
    if (isNobodyThere(error) || (error as NodeJS.ErrnoException).code === "ESRCH") {
      attempt(() => unlinkSync(join(folder(), `${pid}.json`)));
    }
    return false;
  }
}

/** An editor does not rewrite its entry each time the user starts to type, so it knows a later time than its file. */
async function withPresentFocus(editor: ListedEditor): Promise<ListedEditor> {
  const socket = await openSocket(editor.socket).catch(() => undefined);
  if (!socket) return editor;
  const asked = connectGuarded(socket, socket).request("return require('mcp_server.server.discovery').focused()", []);
  const focused = await Promise.race([asked.catch(() => undefined), pause(ASK_MS, undefined, { ref: false })]);
  socket.destroy();
  return typeof focused === "number" ? { ...editor, focused } : editor;
}

/** The last focused first. The entries of editors that have ended are removed. */
export async function runningEditors(): Promise<ListedEditor[]> {
  const editors = listedEditors();
  const running = await Promise.all(editors.map(isRunning));
  const found = editors.filter((_, index) => running[index]);
  return found.length > 1 ? (await Promise.all(found.map(withPresentFocus))).sort(lastFocusedFirst) : found;
}
