// Turns what an agent sent into the event that lua/mcp_server/ops/hooks.lua takes.
import { createHash } from "node:crypto";
import { isAbsolute, resolve } from "node:path";
import * as z from "zod";
import type { Arguments } from "../../tools/define/record.ts";
import type { hook } from "../../tools/hooks.ts";
import type { Agent } from "../agent.ts";
import { EXIT } from "./client.ts";

const Name = z.string().max(200);
const Path = z
  .string()
  .min(1)
  .max(4096)
  .refine((path) => !path.includes("\0"));

const Payload = z.object({
  hook_event_name: Name,
  cwd: Path.refine(isAbsolute),
  session_id: Name.optional(),
  /** Set in the hooks of a subagent. */
  agent_id: Name.optional(),
  tool_name: Name.optional(),
  tool_use_id: Name.optional(),
  // In a call to an MCP tool, Claude Code passes an object as JSON.
  tool_input: z
    .preprocess((input) => (typeof input === "string" ? JSON.parse(input) : input), z.record(z.string(), z.unknown()))
    .optional(),
  /** The agent has no way to pass this hook's answer to its model. */
  unheard: z.boolean().optional(),
});

type HookEvent = Omit<Arguments<typeof hook.input>, "at" | "answer_by" | "read_by">;

export interface ReadHook {
  /** The agent's own name for the hook. */
  name: string;
  /** Whether the model gets the answer's text. */
  heard: boolean;
  event: HookEvent;
}

function own<Value>(record: Record<string, Value>, name = ""): Value | undefined {
  return Object.hasOwn(record, name) ? record[name] : undefined;
}

/** Nothing for a hook or a tool that does not concern the editor. Throws if the payload is malformed. */
export function readHook(agent: Agent, sent: unknown): ReadHook | undefined {
  const payload = Payload.parse(sent);
  const { hook_event_name: name, cwd, session_id: conversation, tool_name, tool_input = {} } = payload;
  const event = name === EXIT ? "exit" : own(agent.events, name);
  if (!event) return undefined;
  const heard = (event === "prompt" || event === "after") && !payload.unheard;
  const can_go_on = name === agent.goesOnAfter;
  if (event !== "before" && event !== "after") return { name, heard, event: { event, cwd, conversation, can_go_on } };

  const tool = own(agent.tools, tool_name);
  if (!tool || (tool.kind === "read" && event === "before")) return undefined;
  const files = tool.files(tool_input).map((file) => ({ ...file, path: resolve(cwd, Path.parse(file.path)) }));
  const paths = [...new Set(files.map(({ path }) => path))];
  // Gemini CLI gives its calls no id, and the user can alter an edit's text between the two hooks.
  const identity = JSON.stringify([tool_name, tool.kind === "shell" ? tool_input.command : paths]);
  const ofCall = {
    kind: tool.kind,
    tool: tool_name,
    subagent: Boolean(payload.agent_id),
    call_id: payload.tool_use_id ?? createHash("sha256").update(identity).digest("base64url"),
    paths: tool.kind === "shell" ? undefined : paths,
    // A hunk that only appends to its file replaces nothing.
    edits: tool.kind === "edit" && event === "before" ? files.filter((file) => file.old_text !== "") : undefined,
  };
  return { name, heard, event: { event, cwd, conversation, ...ofCall } };
}
