// The floor: bare fastify. Given an editor's socket, it answers with one request to Neovim.
import fastify from "fastify";

const app = fastify();

async function main(socket?: string) {
  const ignore = () => {};
  const logger = { level: "error", info: ignore, warn: ignore, error: ignore, debug: ignore } as never;
  const nvim = socket && (await import("neovim")).attach({ socket, options: { logger } });
  app.post("/mcp", async () => ({ lines: nvim ? await nvim.request("nvim_buf_get_lines", [0, 0, 200, false]) : [] }));
  console.log(`${await app.listen({ host: "127.0.0.1", port: 0 })}/mcp`);
}

void main(process.argv[2]);
