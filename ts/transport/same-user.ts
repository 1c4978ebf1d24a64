import { readFile } from "node:fs/promises";
import type { Socket } from "node:net";

// Loopback is open to every account on a machine. Linux lists each socket's owner in these tables.
const TABLES = ["/proc/net/tcp", "/proc/net/tcp6"];
const ESTABLISHED = "01";

const hex = (port: number) => port.toString(16).toUpperCase().padStart(4, "0");

/** One end of a connection. `owned` is false once its process has closed it; the uid then reads as root's. */
interface End {
  local: string;
  remote: string;
  established: boolean;
  uid: number;
  owned: boolean;
}

function findEnds(table: string, localPort: number, remotePort: number): End[] {
  // An IPv4 address shows with a prefix in the IPv6 table.
  const address = "(?:0{16}FFFF0000|0{20}FFFF)?([0-9A-F]+)";
  const row = `: ${address}:${hex(localPort)} ${address}:${hex(remotePort)} (\\w\\w)(?: +\\S+){3} +(\\d+) +\\S+ +(\\d+)`;
  return [...table.matchAll(new RegExp(row, "g"))].map(([, local = "", remote = "", state, uid, inode]) => ({
    local,
    remote,
    established: state === ESTABLISHED,
    uid: Number(uid),
    owned: inode !== "0",
  }));
}

async function lookUp(localPort: number, remotePort: number): Promise<"ours" | "foreign" | "unknown" | "gone"> {
  let text = "";
  for (const path of TABLES) {
    text += await readFile(path, "latin1").catch(() => "");
    const own = findEnds(text, localPort, remotePort);
    const peers = findEnds(text, remotePort, localPort).filter((peer) =>
      own.some(({ local, remote }) => peer.local === remote && peer.remote === local),
    );
    if (peers.length >= own.length && own.length > 0) {
      return peers.every(({ uid, owned }) => owned && (uid === 0 || uid === process.geteuid?.())) ? "ours" : "foreign";
    }
  }
  // The peer is outside this kernel, as with Windows and WSL, or the system keeps no such tables.
  const connected = findEnds(text, localPort, remotePort).some((end) => end.established);
  return connected || !text.includes(`:${hex(localPort)} `) ? "unknown" : "gone";
}

async function check({ localPort, remotePort }: Socket): Promise<boolean> {
  if (localPort === undefined || remotePort === undefined) return false;
  let owner = await lookUp(localPort, remotePort);
  // A table that changes while it is read can miss a row.
  if (owner === "unknown" || owner === "gone") owner = await lookUp(localPort, remotePort);
  return owner === "ours" || owner === "unknown";
}

const verdicts = new WeakMap<Socket, boolean | Promise<boolean>>();

/** False if the connection belongs to another user than us and root. It is looked up once. */
export function isOwnConnection(socket: Socket): boolean | Promise<boolean> {
  if (process.platform !== "linux") return true;
  let verdict = verdicts.get(socket);
  if (verdict === undefined) {
    verdict = check(socket).then((own) => {
      verdicts.set(socket, own);
      return own;
    });
    verdicts.set(socket, verdict);
  }
  return verdict;
}
