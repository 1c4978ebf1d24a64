// The plugin that runs inside opencode. It sends its hooks in the form that the other agents have.
import { sendHook, sessionOfProcess } from "./client.ts";

interface Call {
  tool: string;
  callID: string;
  sessionID?: string;
}

interface Answer {
  reason?: string;
  hookSpecificOutput?: { additionalContext: string };
}

interface BusEvent {
  type: string;
  properties: {
    sessionID?: string;
    info?: { id: string; parentID?: string };
    part?: Call & { state?: { status: string; input: object } };
  };
}

interface UserMessage {
  message: { id: string; sessionID: string };
  parts: object[];
}

export function opencodePlugin({ directory }: { directory: string }) {
  const { pid } = process;
  /** A subagent's prompt and end lie within its parent's turn. */
  const subagents = new Set<string | undefined>();

  async function send(hook_event_name: string, fields: object = {}): Promise<Answer> {
    const payload = { hook_event_name, cwd: directory, ...fields };
    const session = sessionOfProcess("opencode", pid);
    return JSON.parse(await sendHook(directory, { agent: "opencode", payload, session, pid }));
  }
  const ofCall = ({ tool, callID, sessionID }: Call, input: object) => ({
    agent_id: subagents.has(sessionID) ? sessionID : undefined,
    tool_name: tool,
    tool_use_id: callID,
    tool_input: input,
  });

  return {
    async "chat.message"(_: unknown, { message: { id, sessionID }, parts }: UserMessage) {
      if (subagents.has(sessionID)) return;
      const text = (await send("chat.message", { session_id: sessionID })).hookSpecificOutput?.additionalContext;
      // Parts are sorted by id, and this one follows all that opencode makes. A synthetic one is not shown.
      if (text) parts.push({ id: `prt_z${id}`, messageID: id, sessionID, type: "text", text, synthetic: true });
    },
    async "tool.execute.before"(call: Call, { args }: { args: object }) {
      const { reason } = await send("tool.execute.before", ofCall(call, args));
      if (reason) throw new Error(reason);
    },
    async "tool.execute.after"(call: Call & { args: object }, result: { output: string }) {
      const text = (await send("tool.execute.after", ofCall(call, call.args))).hookSpecificOutput?.additionalContext;
      if (text) result.output += `\n\n${text}`;
    },
    async event({ event: { type, properties } }: { event: BusEvent }) {
      const { info, part, sessionID } = properties;
      if (type.startsWith("session.") && info?.parentID) subagents.add(info.id);
      if (type === "session.idle" && !subagents.has(sessionID)) await send(type);
      // A tool that fails gets no hook afterwards.
      if (part?.state?.status === "error") {
        await send("tool.execute.after", { ...ofCall(part, part.state.input), unheard: true });
      }
    },
    dispose: () => send("dispose"),
  };
}
