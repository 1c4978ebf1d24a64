// The life of a query: its turn, its deadline, its progress, and the fall back from model to model.
import { ToolError } from "../errors.ts";
import { attempt, type Reply } from "./gemini/attempt.ts";
import { ModelFailure } from "./gemini/failures.ts";
import { isEnforced, policyFor, RELAXED } from "./policy/index.ts";
import { preamble } from "./prompt.ts";
import type { Job, Project } from "./types.ts";

export const QUICK_MODELS = ["flash", "flash-lite", "auto"];
export const DEEP_MODELS = ["pro", ...QUICK_MODELS];

const DEADLINE_MS = 10 * 60_000;
const PROGRESS_MS = 2000;
/** Each is a Node process of a few hundred MB. */
const MAX_AT_ONCE = 3;

let running = 0;
const waiting = new Set<() => void>();

export async function inTurn<Value>(signal: AbortSignal, work: () => Promise<Value>): Promise<Value> {
  signal.throwIfAborted();
  if (running < MAX_AT_ONCE) running++;
  else {
    await new Promise<void>((resolve, reject) => {
      waiting.add(resolve);
      signal.addEventListener("abort", () => waiting.delete(resolve) && reject(signal.reason));
    });
  }
  try {
    return await work();
  } finally {
    const [next] = waiting;
    if (next && waiting.delete(next)) next();
    else running--;
  }
}

export interface Run extends Pick<Job, "unsavedIn"> {
  /** In epoch milliseconds. */
  started: number;
  signal: AbortSignal;
  report(activity: string): void;
}

/** Runs a query in its turn. `run.signal` ends it on cancellation, at the deadline, or when research is switched off. */
export async function supervise<Value>(job: Job, work: (run: Run) => Promise<Value>): Promise<Value> {
  const controller = new AbortController();
  const stop = (code: string, message: string) => controller.abort(new ToolError(code, message));
  const cancel = () => stop("EDITOR_ERROR", "The call was cancelled.");
  const started = Date.now();
  let activity = "waiting for other queries to end";
  function report(latest = activity): void {
    activity = latest.slice(0, 200);
    const revoked = job.revoked();
    if (revoked) stop(revoked.code, revoked.message);
    else job.progress(`${activity} (${Math.round((Date.now() - started) / 1000)} s)`);
  }
  const ticker = setInterval(report, PROGRESS_MS);
  const deadline = setTimeout(stop, DEADLINE_MS, "TIMEOUT", "Gemini was ended after 10 minutes. Ask for less.");
  job.signal.addEventListener("abort", cancel);
  if (job.signal.aborted) cancel();
  try {
    return await inTurn(controller.signal, () =>
      work({ started, signal: controller.signal, report, unsavedIn: job.unsavedIn }),
    );
  } finally {
    clearInterval(ticker);
    clearTimeout(deadline);
    job.signal.removeEventListener("abort", cancel);
  }
}

/** The reply of the first of `models` that has quota and is available. */
export async function ask(project: Project, request: string, models: string[], run: Run): Promise<Reply> {
  const { signal, report } = run;
  report("looking for denied files");
  const policy = isEnforced() ? await policyFor(project, signal) : undefined;
  const question = { root: project.root, prompt: preamble(policy?.advice) + request, policy: policy?.text, signal };
  const failures: string[] = [];
  let code = "GEMINI_CLI_ERROR";
  for (const model of models) {
    const onActivity = (activity: string) => report(`${model}: ${activity}`);
    try {
      onActivity("thinking");
      const reply = await attempt({ ...question, model, onActivity });
      return { ...reply, warnings: [...(policy ? [] : [RELAXED]), ...failures, ...reply.warnings] };
    } catch (thrown) {
      if (!(thrown instanceof ModelFailure)) throw thrown;
      failures.push(`${model} was ${thrown.message}.`);
      if (thrown.code === "QUOTA_EXCEEDED") code = thrown.code;
    }
  }
  throw new ToolError(code, `No model answered. ${failures.join(" ")} Try later, or read the files yourself.`);
}
