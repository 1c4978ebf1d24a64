import * as z from "zod";
import { ToolError } from "../errors.ts";
import { folder, type Job, type Question, question, root } from "../research/types.ts";
import { positive } from "./define/fields.ts";
import { defineOp, defineTool, type ToolContext } from "./define/record.ts";
import { runOp } from "./define/run-op.ts";
import { fitting } from "./format/cut.ts";

const MAX_PROMPT_BYTES = 1024 * 1024;
const MAX_PATHS = 500;
const MAX_FILES = 5000;

const ANSWER =
  "JSON `{tool,model,answer,filesAccessed,stats:{tokensUsed,toolCalls,latencyMs},chunks:{cacheKey,current,total}," +
  "meta:{projectRoot,warnings}}`. `chunks` is there only when the answer is split.";

const prompt = z.string().regex(/\S/, "must not be empty");
const focus = z.enum(["security", "architecture", "performance", "general"]).optional();

/** Loaded only after the gate has let a call through. */
const load = () => import("../research/index.ts");

const adds = () => ({ project_root: process.env.PROJECT_ROOT || undefined });

/** Asked once Gemini has answered, since the user types on while it works. */
const unsaved = defineOp({
  name: "unsaved",
  group: "research",
  needs: "research",
  input: { root: z.string() },
  value: () => z.array(z.string()),
});

function checkSize(size: number, limit: number, what: string): void {
  if (size > limit) throw new ToolError("TOO_LARGE", `The limit is ${limit} ${what}. Ask for less.`);
}

/** The op's line in the activity log ends at the gate, so this adds one for Gemini's part. */
async function logged(tool: string, context: ToolContext, work: (job: Job) => Promise<object>): Promise<string> {
  const { editor, client, signal, progress } = context;
  const listed = () => editor.settings.groups.includes("research");
  const wasListed = listed();
  const unsavedIn = (root: string) =>
    runOp(unsaved, { root }, { ...context, session: "" }, { tool, incidental: true }).catch(() => undefined);
  function revoked() {
    if (editor.stopped) return { code: "EDITOR_ERROR", message: "The user stopped the server, which ended this." };
    const message = "The user switched g:mcp_server_allow_research off, which ended this.";
    return wasListed && !listed() ? { code: "PERMISSION_DENIED", message } : undefined;
  }
  const job = { signal, progress, maxBytes: context.defaults.maxBytes, unsavedIn, revoked };
  const started = performance.now();
  let outcome = "ok";
  try {
    return JSON.stringify({ tool, ...(await work(job)) });
  } catch (thrown) {
    outcome = ToolError.from(thrown).code;
    if (signal.aborted) outcome = "cancelled";
    throw thrown;
  } finally {
    editor.log({ tool, client, outcome, target: "Gemini", duration_ms: performance.now() - started });
  }
}

function checkedQuestion(context: ToolContext<Question>, text: string): Promise<Question> {
  checkSize(Buffer.byteLength(text), MAX_PROMPT_BYTES, "bytes of prompt; name files with @path");
  return context.op();
}

const quickQuery = defineTool({
  name: "quick_query",
  group: "research",
  effect: "read",
  openWorld: true,
  description:
    "Ask Gemini about the project's saved files, so that you need not read them. It only reads. " +
    'Attach files with @path or @"my path".',
  result: ANSWER,
  needs: "research",
  input: { prompt, focus, responseStyle: z.enum(["concise", "normal", "detailed"]).optional() },
  adds,
  value: question,
  async run(args, context) {
    const question = await checkedQuestion(context, args.prompt);
    return logged("quick_query", context, async (job) => (await load()).answer(question, args, job));
  },
});

const deepResearch = defineTool({
  name: "deep_research",
  group: "research",
  effect: "read",
  openWorld: true,
  description: "As quick_query, with a stronger, slower model, for questions that span many files.",
  result: "As `quick_query`. `paths_only` ends the answer with the files it rests on.",
  needs: "research",
  input: { prompt, focus, citationMode: z.enum(["none", "paths_only"]).optional() },
  adds,
  value: question,
  async run(args, context) {
    const question = await checkedQuestion(context, args.prompt);
    const manner = { ...args, deep: true };
    return logged("deep_research", context, async (job) => (await load()).answer(question, manner, job));
  },
});

const analyzeDirectory = defineTool({
  name: "analyze_directory",
  group: "research",
  effect: "read",
  openWorld: true,
  description: "Have Gemini sum up each file under a folder in a line. Depth 1 is the folder's own files.",
  result:
    "JSON `{tool,directory,entries:[{path,summary}],meta:{fileCount,warnings}}`. Files that git ignores and " +
    "denied files are left out.",
  needs: "research",
  input: { path: z.string(), depth: positive.optional(), maxFiles: positive.default(500) },
  adds,
  value: folder,
  async run(args, context) {
    checkSize(args.maxFiles, MAX_FILES, "files");
    const folder = await context.op();
    return logged("analyze_directory", context, async (job) => (await load()).analyze(folder, args, job));
  },
});

const validatePaths = defineTool({
  name: "validate_paths",
  group: "research",
  effect: "read",
  description: "Check that paths exist and may be sent to Gemini. Sends nothing.",
  result:
    "JSON `{tool,results:[{input,resolved,exists,allowed,reason}]}`. `exists` is false for a path that is " +
    "not allowed, whatever is there.",
  needs: "research",
  input: { paths: z.array(z.string()).min(1) },
  adds,
  value: () =>
    z.array(
      z.object({ resolved: z.string(), exists: z.boolean(), allowed: z.boolean(), reason: z.string().optional() }),
    ),
  async run({ paths }, context) {
    checkSize(paths.length, MAX_PATHS, "paths");
    const verdicts = await context.op();
    const results = fitting(
      verdicts.map(({ resolved, exists, allowed, reason }, index) => ({
        input: paths[index],
        resolved,
        exists,
        allowed,
        reason,
      })),
      context.defaults.maxBytes,
    );
    const omitted = paths.length - results.length;
    if (omitted) context.notice(`The last ${omitted} paths are left out. Call again with those.`);
    return JSON.stringify({ tool: "validate_paths", results });
  },
});

const healthCheck = defineTool({
  name: "health_check",
  group: "research",
  effect: "read",
  description: "Check that the Gemini CLI is installed, signed in and read-only. Asks no model.",
  result:
    "JSON `{tool,status,server,diagnostics:{projectRoot,geminiOnPath,geminiVersion,authStatus," +
    "readOnlyModeEnforced}}`. `diagnostics` is there when asked for or when `status` is degraded; a notice " +
    "then gives each cause and remedy.",
  needs: "research",
  input: { includeDiagnostics: z.boolean().optional() },
  adds,
  value: root,
  async run(args, context) {
    const root = await context.op();
    const { status, server, diagnostics, problems } = await (await load()).checkHealth(root, context.signal);
    for (const problem of problems) context.notice(problem);
    const detailed = args.includeDiagnostics || status !== "ok";
    return JSON.stringify({ tool: "health_check", status, server, ...(detailed && { diagnostics }) });
  },
});

const fetchChunk = defineTool({
  name: "fetch_chunk",
  group: "research",
  effect: "read",
  description: "Get a further part of a long Gemini answer. chunkIndex starts at 1.",
  result: "JSON `{tool,cacheKey,chunk:{index,total,content},meta:{expiresAt}}`.",
  needs: "research",
  input: { cacheKey: z.string().max(200), chunkIndex: z.int() },
  value: () => z.literal(true),
  async run({ cacheKey, chunkIndex }, context) {
    await context.op();
    return JSON.stringify({ tool: "fetch_chunk", cacheKey, ...(await load()).cache.fetch(cacheKey, chunkIndex) });
  },
});

export const research = [quickQuery, deepResearch, analyzeDirectory, validatePaths, healthCheck, fetchChunk, unsaved];
