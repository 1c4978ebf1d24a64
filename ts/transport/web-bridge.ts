import type { FastifyReply } from "fastify";

/** Answers through a handler of web requests. The body has been read already, so its request has none. */
export async function relay(reply: FastifyReply, handle: (request: Request) => Promise<Response>): Promise<void> {
  const { raw, request } = reply;
  if (raw.destroyed) return;
  const gone = new AbortController();
  raw.on("close", () => gone.abort());
  const headers = Object.entries(request.headers).map(([name, value]): [string, string] => [name, String(value)]);
  const webRequest = new Request("http://localhost/mcp", { method: "POST", headers, signal: gone.signal });
  const response = await handle(webRequest);
  reply.hijack();
  raw.writeHead(response.status, Object.fromEntries(response.headers));
  const sink = new WritableStream({ write: (chunk) => void raw.write(chunk) });
  // The only failure is that the client has gone.
  await response.body?.pipeTo(sink, { signal: webRequest.signal }).catch(() => {});
  raw.end();
}
