// Why a run of the Gemini CLI failed, from its exit code, its JSON errors and the fixed starts of its own lines.
import { ToolError } from "../../errors.ts";
import type { Exit } from "./launch.ts";

export const EXIT = { noAuth: 41, noInput: 42, cannotExecute: 126, notFound: 127 };

/** The CLI exits with the API's HTTP status, of which a process keeps one byte. */
const HTTP_STATUSES = [400, 401, 403, 404, 429, 500, 502, 503, 504];
const MAX_QUOTED = 600;

const SIGN_IN = ["run `gemini` and sign in", "set GEMINI_API_KEY where Neovim starts"];

/** A failure of one model, which the next may not have. */
export class ModelFailure extends ToolError {}

function modelFailure(status: number, said: string): ModelFailure {
  return status === 429
    ? new ModelFailure("QUOTA_EXCEEDED", `out of quota (${said})`)
    : new ModelFailure("GEMINI_CLI_ERROR", `not available (${said})`);
}

function quote(text: string): string {
  const line = text.trim().replace(/\s+/g, " ");
  return line.length > MAX_QUOTED ? `${line.slice(0, MAX_QUOTED).toWellFormed()}…` : line;
}

/** The CLI says that it could not load the policy, and would go on without it. */
export function checkPolicyLoaded(line: string): void {
  if (/^(\[\w+\] )?(\[ADMIN\] Policy file error|Security Warning: Ignoring --admin-policy)/.test(line)) {
    const cause = `The Gemini CLI did not load the read-only policy, so it was ended: ${quote(line)}`;
    const remedy = "update the CLI, reinstall the plugin, or simplify g:mcp_server_deny";
    throw new ToolError("ADMIN_POLICY_UNSUPPORTED", cause, remedy);
  }
}

/** The CLI retries a request for minutes. One retry passes a brief limit; after that the next model is quicker. */
export function checkNotStuck(line: string): void {
  // Without a status no answer came, and no other model would give one.
  const unanswered = line.match(/^Attempt 3 failed(?: with \w+ error[^.]*)?\. Retrying with backoff\.\.\.(.*)/);
  if (unanswered) {
    const cause = `The Gemini CLI could not reach the API in three tries (${quote(unanswered[1] ?? "")}).`;
    throw new ToolError("GEMINI_CLI_ERROR", cause, "check the network, or read the files yourself");
  }
  const retry = line.match(/^Attempt (\d+) failed(?: with status (429|5\d\d)\. Retrying|: )/);
  if (!retry || Number(retry[1]) < 2 || line.endsWith("Max attempts reached")) return;
  // The form without a status is for a quota error that names its delay.
  const status = Number(retry[2] ?? 429);
  throw modelFailure(status, `HTTP ${status}, also on a retry`);
}

/** `reported` is the message of the error in the CLI's JSON output. */
export function classify({ code, stderr }: Exit, reported?: string): ToolError {
  const lastLines = stderr.split("\n").filter((line) => line && !/^(\s+at |Warning: |Ripgrep is not)/.test(line));
  // What follows the API's own words is advice for someone at the CLI's prompt.
  const fromApi = reported?.match(/^\[API Error: (.*)\]/s)?.[1];
  const said = quote(fromApi ?? reported ?? lastLines.slice(-3).join(" ")) || "no message";
  const unknownFlags = stderr.match(/^Unknown arguments?: .*/m)?.[0];
  if (unknownFlags) {
    const advice = "run `npm install -g @google/gemini-cli@latest`";
    const name = unknownFlags.includes("admin-policy") ? "ADMIN_POLICY_UNSUPPORTED" : "GEMINI_CLI_ERROR";
    return new ToolError(name, `This Gemini CLI does not take our flags (${quote(unknownFlags)}).`, advice);
  }
  const apiError = stderr.match(/^Error when talking to Gemini API .*?\.json (\w+): (.*)/m);
  const status = apiError?.[1] === "ModelNotFoundError" ? 404 : HTTP_STATUSES.find((http) => http % 256 === code);
  // The API answers a bad key with 400, as it does any bad request.
  const badKey = status === 400 && /"reason":\s*"API_KEY_\w+"|"message":\s*"API key /.test(apiError?.[2] ?? "");
  if (code === EXIT.noAuth || status === 401 || badKey) {
    return new ToolError("AUTH_MISSING", `Gemini has no valid sign-in (${said}).`, ...SIGN_IN);
  }
  if (status === 403) {
    return new ToolError("AUTH_UNKNOWN", `Google refused this account or key (${said}).`, ...SIGN_IN);
  }
  if (status && status !== 400) return modelFailure(status, said);
  const advice = "see that `gemini --version` works where Neovim starts";
  if (code === EXIT.cannotExecute || code === EXIT.notFound) {
    return new ToolError("GEMINI_CLI_LAUNCH_FAILED", `The Gemini CLI could not start (${said}).`, advice);
  }
  const ending = code === null ? "was killed" : code ? `ended with code ${code}` : "gave no answer";
  return new ToolError("GEMINI_CLI_ERROR", `The Gemini CLI ${ending} (${said}). Try again, or ask another way.`);
}
