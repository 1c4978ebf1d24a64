import { describeProblem, type Problem, ToolError } from "../errors.ts";
import { MAX_CALL_MS, MAX_RESULT_BYTES, MAX_RESULT_LINES } from "../limits.ts";
import type { Caller, Editor } from "../nvim/protocol.ts";
import type { Defaults, ToolContext } from "../tools/define/record.ts";
import { truncate } from "../tools/format/results.ts";
import { type Entry, findTool, listTools } from "../tools/index.ts";
import { parseArguments } from "./arguments.ts";
import { beganElsewhere } from "./session.ts";

/** What every call of one server shares. */
export interface Service {
  editor: Editor;
  defaults: Defaults;
}

export interface CallContext extends Caller {
  signal: AbortSignal;
  progress(message: string): void;
}

/** The key in a result's `_meta` under which programs, such as :checkhealth, find what its text says. */
export const FIELDS = "mcp-server.nvim/fields";

export type ToolResult = {
  content: { type: "text"; text: string }[];
  isError?: true;
  _meta?: { [FIELDS]: { code?: string; notices?: Problem[] } };
};

export const DEFAULTS: Defaults = { maxLines: MAX_RESULT_LINES };

const WORK_MS = 30_000;
const MAX_NOTICE_BYTES = 1400;
/** Tools keep to MAX_RESULT_BYTES themselves, and add a heading. This is the net under them. */
const HARD_LIMIT_BYTES = MAX_RESULT_BYTES + 500;

/** Lua's strings are bytes. Half a surrogate pair would reach it as bytes that are not UTF-8. */
function plain(value: unknown): unknown {
  if (typeof value === "string") return value.toWellFormed();
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(plain);
  const result: Record<string, unknown> = {};
  for (const [name, inner] of Object.entries(value)) {
    if (inner !== undefined) result[name] = plain(inner);
  }
  return result;
}

/** An op that takes `lsp_wait_ms`, given or not, may ask a language server several times, and a cold one is slow. */
function timeFor(args: object): number {
  if ("lsp_wait_ms" in args) return MAX_CALL_MS;
  const waitMs = "wait_ms" in args && typeof args.wait_ms === "number" ? args.wait_ms : 0;
  return WORK_MS + waitMs;
}

/** The context in which a tool or a resource runs its op. Notices collect in `notices`. */
export function createContext(service: Service, entry: Entry, call: CallContext, notices: (string | Problem)[]) {
  const context: ToolContext & { reachedEditor: boolean } = {
    editor: service.editor,
    defaults: service.defaults,
    client: call.client,
    signal: call.signal,
    progress: call.progress,
    reachedEditor: false,
    notice: (notice) => void notices.push(notice),
    async op<Value>(args: object) {
      context.reachedEditor = true;
      const { session, client } = call;
      const { name: tool, group } = entry.tool;
      const newcomer = beganElsewhere(session, service.editor.settings.instance);
      const since = Date.now();
      const request = { op: entry.op, tool, group, args: plain(args) as object, session, client, newcomer, since };
      const reply = await service.editor.run(request, timeFor(args), call.signal);
      if (reply.notices) notices.push(...reply.notices);
      if (reply.error) throw new ToolError(reply.error.code, reply.error.message);
      return reply.value as Value;
    },
  };
  return context;
}

function toResult(text: string, given: (string | Problem)[], code?: string): ToolResult {
  const notices = given.map((notice) => (typeof notice === "string" ? notice : describeProblem(notice)));
  const fits = text.length * 3 <= HARD_LIMIT_BYTES || Buffer.byteLength(text) <= HARD_LIMIT_BYTES;
  const content: ToolResult["content"] = [{ type: "text", text: fits ? text : truncate(text, HARD_LIMIT_BYTES) }];
  if (!fits) notices.unshift("Cut: the end is left out, as one result holds 48 KB. Ask for less.");
  if (notices.length) {
    const room = MAX_NOTICE_BYTES + Math.max(0, HARD_LIMIT_BYTES - Buffer.byteLength(text));
    content.push({ type: "text", text: truncate(notices.join("\n"), room) });
  }
  if (code) return { content, isError: true, _meta: { [FIELDS]: { code } } };
  const problems = given.filter((notice) => typeof notice !== "string");
  return problems.length ? { content, _meta: { [FIELDS]: { notices: problems } } } : { content };
}

function unknownTool(name: string, editor: Editor): ToolError {
  const names = listTools(editor.settings).map((tool) => tool.name);
  return new ToolError("NOT_FOUND", `There is no tool ${name}. The tools are: ${names.join(", ")}.`);
}

/** The one way a tool is called, from every transport and protocol revision. It never rejects. */
export async function callTool(service: Service, name: string, raw: unknown, call: CallContext): Promise<ToolResult> {
  const notices: (string | Problem)[] = [];
  const entry = findTool(name, service.editor.settings);
  const context = entry && createContext(service, entry, call, notices);
  try {
    if (!entry || !context) throw unknownTool(name.slice(0, 100), service.editor);
    return toResult(await entry.tool.run(parseArguments(entry.input, entry.schema, raw), context), notices);
  } catch (thrown) {
    const { code, message } = ToolError.from(thrown);
    if (!context?.reachedEditor) service.editor.log({ tool: name.slice(0, 48), client: call.client, outcome: code });
    return toResult(`${code}: ${message}`, notices, code);
  }
}
