import fastify, { type FastifyError, type FastifyInstance } from "fastify";
import { MAX_BODY_BYTES } from "../limits.ts";
import type { Service } from "../mcp/pipeline.ts";
import { challenge, checkHeaders } from "./guards.ts";
import { TOO_LONG } from "./messages.ts";
import { isOwnConnection } from "./same-user.ts";
import { refuse, type streamableHttp } from "./streamable.ts";

const OTHER_USER = "This connection belongs to another user. Set g:mcp_server_token to let it in.";

/** No route has a schema, and this keeps fastify from loading its compilers. */
function noCompiler(): never {
  throw new Error("Routes have no schemas.");
}

/** The HTTP application: guards, then MCP at /mcp. `exposed` means that it listens beyond loopback. */
export function createApp(service: Service, mcp: ReturnType<typeof streamableHttp>, exposed: boolean): FastifyInstance {
  const app = fastify({
    bodyLimit: MAX_BODY_BYTES,
    schemaController: { compilersFactory: { buildValidator: noCompiler, buildSerializer: noCompiler } },
  });

  // curl sends a form's content type unless told otherwise.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser(["application/json", "*"], { parseAs: "buffer" }, (_, body, done) => done(null, body));

  app.addHook("onRequest", (request, reply, next) => {
    const { settings } = service.editor;
    const refusal = checkHeaders(request.raw, settings, exposed);
    if (refusal?.status === 401) reply.header("www-authenticate", challenge(request.headers));
    if (refusal) return refuse(reply, refusal.status, refusal.message);
    const own = settings.token !== undefined || isOwnConnection(request.socket);
    if (own === true) return next();
    void Promise.resolve(own).then((allowed) => (allowed ? next() : refuse(reply, 403, OTHER_USER)));
  });

  app.post("/mcp", mcp.post);
  // Ending a session is always fine, as none is kept.
  app.delete("/mcp", (_, reply) => void reply.code(200).send());
  app.get("/mcp", mcp.get);
  app.setNotFoundHandler((_, reply) => refuse(reply, 404, "The endpoint is /mcp."));
  app.setErrorHandler((error: FastifyError, _, reply) => {
    const status = error.statusCode ?? 500;
    refuse(reply, status, status === 413 ? TOO_LONG : error.message);
  });
  return app;
}
