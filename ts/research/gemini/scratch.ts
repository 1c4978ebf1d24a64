import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const inUse = new Set<string>();

function remove(folder: string): void {
  inUse.delete(folder);
  try {
    rmSync(folder, { recursive: true, force: true });
  } catch {
    // A process that is being ended may still write there. The system clears what is left.
  }
}

process.on("exit", () => inUse.forEach(remove));

/** A private temporary folder that goes when the work or the host ends. */
export async function withScratch<Value>(work: (folder: string) => Promise<Value>): Promise<Value> {
  const folder = mkdtempSync(join(tmpdir(), "mcp-research-"));
  inUse.add(folder);
  try {
    return await work(folder);
  } finally {
    remove(folder);
  }
}
