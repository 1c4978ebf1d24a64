import {
  ErrorCode,
  isJSONRPCNotification,
  isJSONRPCRequest,
  type JSONRPCMessage,
  type JSONRPCRequest,
  SUPPORTED_PROTOCOL_VERSIONS,
} from "@modelcontextprotocol/sdk/types.js";
import type { FastifyReply, FastifyRequest } from "fastify";
import { messageOf } from "../errors.ts";
import { MAX_CALLS_IN_FLIGHT } from "../limits.ts";
import { nestsTooDeep } from "../mcp/arguments.ts";
import { createHandlers } from "../mcp/handlers.ts";
import type { Service } from "../mcp/pipeline.ts";
import { FIRST_MODERN, isModern, loadModern } from "../mcp/revision.ts";
import { callerOf, newSession } from "../mcp/session.ts";
import { IN_FLIGHT, isResponse, SERVER_ERROR, TOO_DEEP, TOO_MANY } from "./messages.ts";
import { Exchange } from "./multiplexer.ts";
import { relay } from "./web-bridge.ts";

export function refuse(reply: FastifyReply, status: number, message: string, code: number = SERVER_ERROR): void {
  void reply.code(status).send({ jsonrpc: "2.0", id: null, error: { code, message } });
}

function header(request: FastifyRequest, name: string): string | undefined {
  const value = request.headers[name];
  return typeof value === "string" ? value : undefined;
}

function projectOf(request: FastifyRequest): string | undefined {
  const { cwd } = request.query as { cwd?: string | string[] };
  return cwd === undefined ? undefined : String(cwd);
}

/** Answers as JSON, unless progress comes first or the client takes only events. */
async function answer(
  exchange: Exchange,
  instance: string,
  requests: JSONRPCRequest[],
  batch: boolean,
  reply: FastifyReply,
) {
  const { request, raw } = reply;
  const initialize = requests.find(({ method }) => method === "initialize");
  const clientInfo = initialize?.params?.clientInfo as { name?: unknown } | undefined;
  const session = initialize ? newSession(clientInfo?.name, instance) : header(request, "mcp-session-id");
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

  const caller = callerOf(session, projectOf(request));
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
  const handlers = createHandlers(service);
  const exchange = new Exchange(handlers);
  let modernInFlight = 0;
  const isFull = (more: number) => exchange.inFlight + modernInFlight + more > MAX_CALLS_IN_FLIGHT;
  const refuseMore = (reply: FastifyReply) => refuse(reply.header("retry-after", "1"), 429, IN_FLIGHT);

  async function answerModern(body: unknown, reply: FastifyReply): Promise<void> {
    modernInFlight++;
    try {
      const { answerHttp } = await loadModern();
      const caller = callerOf(undefined, projectOf(reply.request));
      await relay(reply, (request) => answerHttp(handlers, caller, request, body));
    } catch (error) {
      refuse(reply, 500, messageOf(error));
    } finally {
      modernInFlight--;
    }
  }

  return (request: FastifyRequest, reply: FastifyReply) => {
    const text = String(request.body);
    if (nestsTooDeep(text)) return refuse(reply, 413, TOO_DEEP);
    let body: unknown;
    try {
      body = JSON.parse(text);
    } catch {
      return refuse(reply, 400, "The body is not JSON. Send a JSON-RPC message.", ErrorCode.ParseError);
    }
    const version = header(request, "mcp-protocol-version");
    if (isModern(body, version)) return isFull(1) ? refuseMore(reply) : void answerModern(body, reply);
    const messages: unknown[] = Array.isArray(body) ? body : [body];
    if (messages.length > MAX_CALLS_IN_FLIGHT) return refuse(reply, 429, TOO_MANY);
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
    if (version && !SUPPORTED_PROTOCOL_VERSIONS.includes(version) && requests[0]?.method !== "initialize") {
      const known = [FIRST_MODERN, ...SUPPORTED_PROTOCOL_VERSIONS].join(", ");
      return refuse(reply, 400, `Unsupported protocol version. Use one of ${known}.`);
    }
    if (requests.length === 0) return void reply.code(messages.length ? 202 : 400).send();
    if (isFull(requests.length)) return refuseMore(reply);
    void answer(exchange, service.editor.settings.instance, requests, Array.isArray(body), reply);
  };
}
