// Which of the listed editors are running, and which of them the user was in last.
import { setTimeout as pause } from "node:timers/promises";
import { isNobodyThere, openSocket } from "./address.ts";
import { connectGuarded } from "./connection.ts";
import { type ListedEditor, lastFocusedFirst, listedEditors, unlist } from "./editor-list.ts";

/** An editor that is at a prompt does not answer, and must not hold up the choice of another. */
const ASK_MS = 500;

/** A process number can be used again, and so can a socket's path, so both must hold. */
async function isRunning({ pid, socket }: ListedEditor): Promise<boolean> {
  try {
    (await openSocket(socket)).destroy();
    return process.kill(pid, 0);
  } catch (error) {
    if (isNobodyThere(error) || (error as NodeJS.ErrnoException).code === "ESRCH") {
      unlist(pid);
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
