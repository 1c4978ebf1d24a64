import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import type { RequestHandlerExtra } from "@modelcontextprotocol/sdk/shared/protocol.js";
import {
  CallToolRequestSchema,
  ErrorCode,
  ListResourcesRequestSchema,
  ListResourceTemplatesRequestSchema,
  ListToolsRequestSchema,
  ReadResourceRequestSchema,
  type RequestId,
  type ServerNotification,
  type ServerRequest,
} from "@modelcontextprotocol/sdk/types.js";
import { messageOf, ToolError } from "../errors.ts";
import type { Caller } from "../nvim/editor.ts";
import { VERSION } from "../version.ts";
import { INSTRUCTIONS } from "./instructions.ts";
import { type CallContext, callTool, type Service } from "./pipeline.ts";
import { listTools } from "./registry.ts";
import { listResources, RESOURCE_TEMPLATES, readResource } from "./resources.ts";

export const SERVER_INFO = { name: "mcp-server.nvim", version: VERSION };

const RESOURCE_NOT_FOUND = -32002;

/** The SDK validates schemas only for elicitation, which this server never asks for. */
const noValidator = {
  getValidator(): never {
    throw new Error("This server does not elicit input.");
  },
};

export interface ServerOptions {
  callerOf(request: RequestId): Caller;
  /** Whether the transport can tell a client that the tool list changed. */
  listChanged?: boolean;
}

/** The protocol's handlers, for revisions 2024-11-05 to 2025-11-25. */
export function createServer(service: Service, { callerOf, listChanged = false }: ServerOptions): Server {
  const server = new Server(SERVER_INFO, {
    capabilities: { tools: { listChanged }, resources: {} },
    instructions: INSTRUCTIONS,
    jsonSchemaValidator: noValidator,
  });

  function contextOf(extra: RequestHandlerExtra<ServerRequest, ServerNotification>): CallContext {
    const { session, client } = callerOf(extra.requestId);
    const progressToken = extra._meta?.progressToken;
    let count = 0;
    return {
      session,
      client,
      signal: extra.signal,
      progress(message) {
        if (progressToken === undefined) return;
        const params = { progressToken, progress: ++count, message };
        // A client that has gone needs no progress.
        extra.sendNotification({ method: "notifications/progress", params }).catch(() => {});
      },
    };
  }

  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: listTools(service.editor.settings) }));
  server.setRequestHandler(CallToolRequestSchema, ({ params }, extra) =>
    callTool(service, params.name, params.arguments, contextOf(extra)),
  );
  server.setRequestHandler(ListResourceTemplatesRequestSchema, () => ({ resourceTemplates: RESOURCE_TEMPLATES }));
  server.setRequestHandler(ListResourcesRequestSchema, async (_, extra) => ({
    resources: await listResources(service, contextOf(extra)),
  }));
  server.setRequestHandler(ReadResourceRequestSchema, async ({ params }, extra) => {
    try {
      return { contents: await readResource(service, params.uri, contextOf(extra)) };
    } catch (thrown) {
      const missing = thrown instanceof ToolError && thrown.code === "NOT_FOUND";
      throw Object.assign(new Error(messageOf(thrown)), {
        code: missing ? RESOURCE_NOT_FOUND : ErrorCode.InternalError,
      });
    }
  });
  return server;
}
