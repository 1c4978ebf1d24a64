// health_check. It asks no model, so it costs no quota.
import { type Problem, ToolError } from "../errors.ts";
import { VERSION } from "../version.ts";
import { checkPolicyLoaded, classify, EXIT } from "./gemini/failures.ts";
import { launch, READ_ONLY } from "./gemini/launch.ts";
import { isEnforced, RELAXED, shippedPolicy } from "./policy/index.ts";
import type { Root } from "./types.ts";

const PROBE_MS = 40_000;

async function findVersion(signal: AbortSignal): Promise<string> {
  let version: string | undefined;
  const onStdout = (line: string) => {
    version ??= line.match(/\d+\.\d+\.\d+[\w.+-]{0,60}/)?.[0];
  };
  const exit = await launch({ args: ["--version"], signal, onStdout });
  if (exit.code !== 0 || !version) throw classify(exit);
  return version;
}

/** Without a prompt the CLI checks its flags and its sign-in, loads the policy, and then stops. */
async function rehearse(cwd: string | undefined, policy: string | undefined, signal: AbortSignal): Promise<void> {
  const exit = await launch({ args: READ_ONLY, cwd, policy, signal, onStderr: checkPolicyLoaded });
  if (exit.code !== EXIT.noInput) throw classify(exit);
}

/** One at a time, so that many calls start no crowd of processes. */
let previous: Promise<unknown> = Promise.resolve();

export function checkHealth(root: Root, cancelled: AbortSignal) {
  const controller = new AbortController();
  const late = new ToolError("TIMEOUT", "The Gemini CLI did not answer in 40 s.", "try `gemini`");
  const stop = () => controller.abort(late);
  const deadline = setTimeout(stop, PROBE_MS);
  cancelled.addEventListener("abort", stop);
  const health = previous.then(() => probe(root, controller.signal)).finally(() => clearTimeout(deadline));
  previous = health;
  return health;
}

async function probe({ root, problem }: Root, signal: AbortSignal) {
  const failures = new Map<string, Problem>();
  function failed(thrown: unknown): undefined {
    const { code, problem } = ToolError.from(thrown);
    failures.set(code, { ...problem, cause: `${code}: ${problem.cause}` });
  }
  const policy = isEnforced() ? await shippedPolicy().catch(failed) : undefined;
  const [version, ready] = await Promise.all([
    findVersion(signal).catch(failed),
    rehearse(problem ? undefined : root, policy, signal).then(() => true, failed),
  ]);
  const signedOut = failures.has("AUTH_MISSING");
  const warnings = [...(problem ? [problem] : []), ...(isEnforced() ? [] : [RELAXED])];
  const problems = [...failures.values(), ...warnings.map((cause) => ({ cause, userActions: [] }))];
  return {
    status: problems.length ? "degraded" : "ok",
    server: `mcp-server.nvim ${VERSION}`,
    diagnostics: {
      projectRoot: root,
      geminiOnPath: !failures.has("GEMINI_CLI_NOT_FOUND"),
      geminiVersion: version ?? null,
      authStatus: ready ? "configured" : signedOut ? "unauthenticated" : "unknown",
      // The CLI checks its flags before its sign-in.
      readOnlyModeEnforced: policy !== undefined && (ready === true || signedOut),
    },
    problems,
  };
}
