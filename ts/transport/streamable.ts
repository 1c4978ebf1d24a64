import {
  ErrorCode,
  isJSONRPCNotification,
  isJSONRPCRequest,
  type JSONRPCMessage,
  type JSONRPCRequest,
  SUPPORTED_PROTOCOL_VERSIONS,
} from "@modelcontextprotocol/sdk/types.js";
import type { FastifyReply, FastifyRequest } from "fastify";
import { MAX_CALLS_IN_FLIGHT, MAX_JSON_DEPTH } from "../limits.ts";
import { isTooDeep } from "../mcp/arguments.ts";
import { Exchange } from "../mcp/exchange.ts";
import type { Service } from "../mcp/pipeline.ts";
import { callerOf, newSession } from "../mcp/session.ts";

const SERVER_ERROR = -32000;

export function refuse(reply: FastifyReply, status: number, message: string, code: number = SERVER_ERROR): void {
  void reply.code(status).send({ jsonrpc: "2.0", id: null, error: { code, message } });
}

function header(request: FastifyRequest, name: string): string | undefined {
  const value = request.headers[name];
  return typeof value === "string" ? value : undefined;
}

function isResponse(message: unknown): boolean {
  return (
    typeof message === "object" && message !== null && "id" in message && ("result" in message || "error" in message)
  );
}

/** Answers as JSON, unless progress comes first or the client takes only events. */
async function answer(exchange: Exchange, requests: JSONRPCRequest[], batch: boolean, reply: FastifyReply) {
  const { request, raw } = reply;
  const initialize = requests.find(({ method }) => method === "initialize");
  const clientInfo = initialize?.params?.clientInfo as { name?: unknown } | undefined;
  const session = initialize ? newSession(clientInfo?.name) : header(request, "mcp-session-id");
  if (initialize && session) raw.setHeader("mcp-session-id", session);

  const accept = header(request, "accept") ?? "";
  const takesEvents = accept.includes("text/event-stream");
  function sendEvent(message: JSONRPCMessage): void {
    if (!raw.headersSent) {
      reply.hijack();
      raw.writeHead(200, { "content-type": "text/event-stream", "cache-control": "no-cache" });
    }
    raw.write(`event: message\ndata: ${JSON.stringify(message)}\n\n`);
  }

  const caller = callerOf(session);
  const calls = requests.map((one) => exchange.request(one, caller, takesEvents ? sendEvent : undefined));
  raw.on("close", () => {
    for (const call of calls) call.cancel();
  });
  const responses = await Promise.all(calls.map((call) => call.response));
  if (raw.headersSent || (takesEvents && !/json|\*/.test(accept))) {
    responses.forEach(sendEvent);
    raw.end();
  } else {
    void reply.type("application/json").send(JSON.stringify(batch ? responses : responses[0]));
  }
}

/** The POST handler of stateless Streamable HTTP. */
export function streamableHttp(service: Service) {
  const exchange = new Exchange(service);
  return (request: FastifyRequest, reply: FastifyReply) => {
    let body: unknown;
    try {
      body = JSON.parse(String(request.body));
    } catch {
      return refuse(reply, 400, "The body is not JSON. Send a JSON-RPC message.", ErrorCode.ParseError);
    }
    if (isTooDeep(body)) {
      return refuse(reply, 413, `TOO_LARGE: JSON may be nested ${MAX_JSON_DEPTH} deep. Flatten it.`);
    }
    const messages: unknown[] = Array.isArray(body) ? body : [body];
    if (messages.length > MAX_CALLS_IN_FLIGHT) {
      return refuse(reply, 429, `TOO_LARGE: A batch holds ${MAX_CALLS_IN_FLIGHT} messages. Send fewer.`);
    }
    const requests: JSONRPCRequest[] = [];
    for (const message of messages) {
      if (isJSONRPCRequest(message)) {
        requests.push(message);
      } else if (!isJSONRPCNotification(message) && !isResponse(message)) {
        return refuse(reply, 400, "The body is not a JSON-RPC 2.0 message.", ErrorCode.InvalidRequest);
      } else if (isJSONRPCNotification(message) && message.method === "notifications/cancelled") {
        exchange.cancel(callerOf(header(request, "mcp-session-id")).session, message.params?.requestId);
      }
    }
    const version = header(request, "mcp-protocol-version");
    if (version && !SUPPORTED_PROTOCOL_VERSIONS.includes(version) && requests[0]?.method !== "initialize") {
      return refuse(reply, 400, `Unsupported protocol version. Use one of ${SUPPORTED_PROTOCOL_VERSIONS.join(", ")}.`);
    }
    if (requests.length === 0) return void reply.code(messages.length ? 202 : 400).send();
    if (exchange.inFlight + requests.length > MAX_CALLS_IN_FLIGHT) {
      const message = `TOO_LARGE: ${MAX_CALLS_IN_FLIGHT} calls are in flight. Wait for some to end.`;
      return refuse(reply.header("retry-after", "1"), 429, message);
    }
    void answer(exchange, requests, Array.isArray(body), reply);
  };
}
