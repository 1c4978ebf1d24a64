// analyze_directory. The list of files is ours, and only the summaries are Gemini's.
import { ToolError } from "../errors.ts";
import { within } from "../fit.ts";
import { cache, split } from "./chunks.ts";
import { listFiles } from "./files.ts";
import { inert } from "./prompt.ts";
import { ask, QUICK_MODELS, supervise } from "./query.ts";
import type { Folder, Job } from "./types.ts";
import { MAX_WARNINGS_BYTES, staleWarnings, warning } from "./warnings.ts";

const MAX_SUMMARY_LENGTH = 400;
const BESIDE_ENTRIES_BYTES = MAX_WARNINGS_BYTES + 2000;

const REQUEST =
  "Say in one short sentence what each of these files is for. Read those whose names do not tell you. " +
  'Answer only with a JSON array of {"path": "...", "summary": "..."}, with each path exactly as given.';

/** Takes each object by itself, so that prose, a code fence or an answer that was cut short loses nothing. */
export function parseSummaries(text: string): Map<string, string> {
  const summaries = new Map<string, string>();
  for (const [object] of text.replaceAll("\\@", "@").matchAll(/\{(?:\s*"\w+"\s*:\s*"(?:[^"\\]|\\.)*"\s*,?)+\s*\}/g)) {
    try {
      const { path, summary } = JSON.parse(object);
      if (path && summary)
        summaries.set(path.replace(/^\.\//, ""), summary.slice(0, MAX_SUMMARY_LENGTH).toWellFormed());
    } catch {
      // Its file is reported as having no summary.
    }
  }
  return summaries;
}

/** Keeps the entries that do not fit in the result, and says how to get them. */
function keepRest(rest: object[]): string[] {
  if (rest.length === 0) return [];
  const chunks = split(rest.map((entry) => `${JSON.stringify(entry)}\n`).join(""));
  const where = `cacheKey ${cache.store(chunks)} and chunkIndex 1 to ${chunks.length}`;
  return [`${rest.length} more entries did not fit. fetch_chunk with ${where} gives them, one a line.`];
}

export function analyze({ project, directory }: Folder, bounds: { depth?: number; maxFiles: number }, job: Job) {
  return supervise(job, async (run) => {
    run.report("listing files");
    const { files, more } = await listFiles(project, directory, bounds, run.signal);
    if (files.length === 0) {
      const warnings = ["No files are there within this depth, apart from any that git ignores or that are denied."];
      return { directory, entries: [], meta: { fileCount: 0, warnings } };
    }

    const names = inert(files.map((file) => JSON.stringify(file)).join("\n"));
    const reply = await ask(project, `${REQUEST}\n\n${names}\n`, QUICK_MODELS, run);
    const summaries = parseSummaries(reply.text);
    const missing = files.filter((file) => !summaries.has(file));
    if (missing.length === files.length) {
      const said = reply.text.slice(0, 300).toWellFormed();
      throw new ToolError(
        "GEMINI_CLI_ERROR",
        `Gemini summed up no file. It said: ${said}\nTry again with fewer files.`,
      );
    }

    const all = files.map((path) => ({ path, summary: summaries.get(path) ?? "" }));
    const entries = within(all, job.maxBytes - BESIDE_ENTRIES_BYTES);
    const warnings = [
      ...keepRest(all.slice(entries.length)),
      ...(more ? [`There are more files than maxFiles (${bounds.maxFiles}). The deepest are left out.`] : []),
      ...(await staleWarnings(project, run, files)),
      ...warning("Gemini gave no summary of", missing),
      ...reply.warnings,
    ];
    return { directory, entries, meta: { fileCount: files.length, warnings: within(warnings, MAX_WARNINGS_BYTES) } };
  });
}
