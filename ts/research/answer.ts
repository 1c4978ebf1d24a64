// quick_query and deep_research.
import { relative } from "node:path";
import { within } from "../fit.ts";
import { chooseAttachments } from "./attachments.ts";
import { cache, split } from "./chunks.ts";
import { type Manner, request } from "./prompt.ts";
import { ask, DEEP_MODELS, QUICK_MODELS, supervise } from "./query.ts";
import type { Job, Question } from "./types.ts";
import { MAX_WARNINGS_BYTES, staleWarnings, warning } from "./warnings.ts";

const MAX_FILES_BYTES = 8000;

export function answer(question: Question, manner: Manner, job: Job) {
  const { project, parts, unknown, complete } = question;
  const fromRoot = (paths: string[]) => paths.map((path) => relative(project.root, path));
  return supervise(job, async (run) => {
    const mentions = parts.filter((part) => typeof part !== "string");
    const { attached, ignored } = await chooseAttachments(project.root, mentions, run.signal);

    const models = manner.deep ? DEEP_MODELS : QUICK_MODELS;
    const reply = await ask(project, request(question, manner, attached), models, run);

    const read = [...new Set([...fromRoot([...attached]), ...reply.read])];
    const filesAccessed = within(read, MAX_FILES_BYTES);
    const chunks = split(reply.text);
    const warnings = [
      ...(await staleWarnings(project, run, read, reply.text)),
      // A bare word after an `@` is more likely a decorator than a mistyped path.
      ...warning("There is no such file, so these were sent as text", [
        ...new Set(unknown.filter((name) => /[./]/.test(name))),
      ]),
      ...warning("Not attached, because git ignores them", fromRoot(ignored)),
      ...(complete ? [] : ["The prompt has too many @ signs. The later ones were sent as text."]),
      ...(filesAccessed.length < read.length ? [`filesAccessed has only the first of ${read.length} files.`] : []),
      ...reply.warnings,
    ];
    return {
      model: reply.model,
      answer: chunks[0],
      filesAccessed,
      stats: { tokensUsed: reply.tokensUsed, toolCalls: reply.toolCalls, latencyMs: Date.now() - run.started },
      ...(chunks.length > 1 && { chunks: { cacheKey: cache.store(chunks), current: 1, total: chunks.length } }),
      meta: { projectRoot: project.root, warnings: within(warnings, MAX_WARNINGS_BYTES) },
    };
  });
}
