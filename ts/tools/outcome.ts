import type { ToolContext } from "./record.ts";
import { keepStart } from "./results.ts";

/** What a transaction did; see mcp.Outcome in lua/mcp_server/editor/transaction.lua. */
export interface Outcome {
  id: number;
  saved: boolean;
  files: FileOutcome[];
}

interface FileOutcome {
  action: "edit" | "create" | "move" | "delete" | "restore";
  path: string;
  from?: string;
  ranges?: [number, number][];
  edits?: number;
  unsaved?: boolean;
  held?: string;
}

function describeRanges({ ranges = [], edits = 0 }: FileOutcome): string {
  if (edits === 0) return "no difference";
  const parts = ranges.map(([first, last]) => (last < first ? `removed after line ${last}` : `lines ${first}-${last}`));
  return parts.join(", ") + (edits > ranges.length ? ` and ${edits - ranges.length} more` : "");
}

function describeFile(file: FileOutcome): string {
  if (file.action === "move") return `${file.path}: moved from ${file.from}`;
  if (file.action === "delete") return `${file.path}: deleted`;
  if (file.action === "restore") return `${file.path}: restored`;
  return `${file.path}: ${file.action === "create" ? "created, " : ""}${describeRanges(file)}`;
}

/** The result of every changing tool: its own first lines, then the change. */
export function describeOutcome(heading: string, outcome: Outcome, context: ToolContext): string {
  const lines = [heading, `Change ${outcome.id}: ${outcome.saved ? "saved" : "not saved"}`];
  lines.push(...outcome.files.map(describeFile));
  for (const file of outcome.files) {
    if (file.held && file.unsaved) lines.push(`${file.path} was not saved, because ${file.held}.`);
  }
  if (!outcome.saved) {
    lines.push(
      `Tests and your own file tools still see the old text; save_buffer with change=${outcome.id} writes it.`,
    );
  }
  return keepStart(lines.join("\n"), context, "The whole change was made.");
}
