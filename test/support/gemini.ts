// The real Gemini CLI, with a scripted stand-in for Google's paid API. Only for tests in test/agents.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { networkInterfaces } from "node:os";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { startEditor } from "./editor.ts";
import type { NeovimOptions } from "./neovim.ts";

export const TOKENS_PER_TURN = 120;

export type ToolCall = [name: string, args: object];
export type ApiError = { code: number; status: string; message: string; details?: object[] };
export type Turn = string | ToolCall[] | ApiError;

export interface ModelRequest {
  model: string;
  /** All that was sent. */
  body: string;
  /** The text of the user's messages. */
  prompt: string;
  tools: string[];
  /** What each tool call so far returned. */
  results: { output?: string; error?: string }[];
}

export const DAILY_QUOTA: ApiError = {
  code: 429,
  status: "RESOURCE_EXHAUSTED",
  message: "Quota exceeded",
  details: [{ "@type": "type.googleapis.com/google.rpc.QuotaFailure", violations: [{ quotaId: "RequestsPerDay" }] }],
};

/** Calls the tools in the first turn, and answers in the second. */
export function callThenSay(calls: ToolCall[], answer: string) {
  return ({ results }: ModelRequest): Turn => (results.length ? answer : calls);
}

function describe(url: string, body: string): ModelRequest {
  const { contents, tools = [] } = JSON.parse(body);
  const parts = contents.filter(({ role }) => role === "user").flatMap(({ parts }) => parts);
  return {
    model: url.match(/models\/([^:]+)/)[1],
    body,
    prompt: parts.map((part) => part.text ?? "").join(""),
    tools: tools.flatMap((tool) => tool.functionDeclarations ?? []).map(({ name }) => name),
    results: parts.flatMap((part) => part.functionResponse?.response ?? []),
  };
}

function checkOffline(): void {
  const online = Object.values(networkInterfaces()).some((addresses) => addresses.some(({ internal }) => !internal));
  if (online && process.platform === "linux") throw new Error("Run this test with `npm test`, which cuts the network.");
}

export async function startModelApi() {
  checkOffline();
  const api = {
    script: ((): Turn => "An answer.") as (request: ModelRequest) => Turn | Promise<Turn>,
    requests: [] as ModelRequest[],
    env: {} as Record<string, string>,
    stop: (): void => void server.close().closeAllConnections(),
  };
  const server = createServer(async (incoming, response) => {
    const request = describe(incoming.url, await text(incoming));
    api.requests.push(request);
    const turn = await api.script(request);
    if (typeof turn === "object" && !Array.isArray(turn)) {
      return response.writeHead(turn.code, { "content-type": "application/json" }).end(JSON.stringify({ error: turn }));
    }
    const parts =
      typeof turn === "string"
        ? [{ text: turn }]
        : [{ text: "Let me look." }, ...turn.map(([name, args]) => ({ functionCall: { name, args } }))];
    const reply = JSON.stringify({
      candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }],
      usageMetadata: { promptTokenCount: 100, candidatesTokenCount: 20, totalTokenCount: TOKENS_PER_TURN },
    });
    const streams = incoming.url.includes("alt=sse");
    response.writeHead(200, { "content-type": streams ? "text/event-stream" : "application/json" });
    response.end(streams ? `data: ${reply}\n\n` : reply);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(api.stop);
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  api.env = { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: "made-up" };
  return api;
}

/** The user's settings, as a file of a scratch project. */
export function geminiSettings(more: object = {}) {
  const settings = {
    security: { auth: { selectedType: "gemini-api-key" } },
    privacy: { usageStatisticsEnabled: false },
  };
  return { "../home/.gemini/settings.json": JSON.stringify({ ...settings, ...more }) };
}

/** An editor that allows research, and the API that its Gemini CLI talks to. */
export async function startResearch({ files, options, env, ...rest }: NeovimOptions = {}) {
  const api = await startModelApi();
  const editor = await startEditor({
    ...rest,
    files: { ...geminiSettings(), ...files },
    options: { allow_research: 1, ...options },
    env: { ...api.env, ...env },
  });
  return { api, ...editor };
}
