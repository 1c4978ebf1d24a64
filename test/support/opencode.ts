// The real opencode, with a scripted stand-in for a paid model API. Only for tests in test/agents.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { NVIM, type Scratch } from "./neovim.ts";

export type ModelCall = [name: string, args: object];

/** What the model saw in its last turn. */
export interface Seen {
  system: string;
  tools: string[];
  /** What each call returned. */
  results: string[];
}

function seenIn({ messages, tools = [] }): Seen {
  const from = (wanted: string) => messages.filter(({ role }) => role === wanted).map(({ content }) => content);
  return { system: from("system").join("\n"), tools: tools.map((tool) => tool.function.name), results: from("tool") };
}

function chunk(delta: object, finish_reason: string | null): string {
  return `data: ${JSON.stringify({ id: "1", model: "m", choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
}

/** A chat completions API whose model makes these calls, one a turn, and then says that it is done. */
async function startModel(calls: ModelCall[]) {
  const turns: Seen[] = [];
  const server = createServer(async (request, response) => {
    const seen = seenIn(JSON.parse(await text(request)));
    // A request without tools asks for the conversation's title.
    if (seen.tools.length > 0) turns.push(seen);
    const turn = seen.results.length;
    const [name, args] = (seen.tools.length > 0 && calls[turn]) || [];
    const call = { index: 0, id: `call${turn}`, type: "function", function: { name, arguments: JSON.stringify(args) } };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.write(chunk({ role: "assistant", ...(name ? { tool_calls: [call] } : { content: "Done." }) }, null));
    response.end(`${chunk({}, name ? "tool_calls" : "stop")}data: [DONE]\n\n`);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { turns, baseURL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1` };
}

/** Runs opencode to its end in the project, whose opencode.jsonc the test has written. */
export async function runOpencode(project: Scratch, calls: ModelCall[], flags: string[] = []): Promise<Seen> {
  const { turns, baseURL } = await startModel(calls);
  const mock = { npm: "@ai-sdk/openai-compatible", options: { baseURL, apiKey: "made-up" }, models: { m: {} } };
  project.write({ "../home/.config/opencode/opencode.json": JSON.stringify({ model: "mock/m", provider: { mock } }) });
  const offline = { OPENCODE_DISABLE_AUTOUPDATE: "1", OPENCODE_DISABLE_MODELS_FETCH: "1" };
  const child = spawn("opencode", ["run", ...flags, "Go ahead."], {
    cwd: project.project,
    env: { ...project.env, ...offline, PWD: project.project, TMPDIR: project.root, NVIM_MCP_BIN: NVIM },
    stdio: ["ignore", "pipe", "pipe"],
  });
  onTestFinished(() => void child.kill());
  const [out, errors, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  const last = turns.at(-1);
  if (code !== 0 || last?.results.length !== calls.length) throw new Error(`opencode ended early:\n${out}${errors}`);
  return last;
}
