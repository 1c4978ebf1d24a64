import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { COMMAND, Neovim, NVIM, Scratch } from "../support/neovim.ts";
import { startFloor } from "./baseline.ts";
import { source } from "./calls.ts";
import { call, interleaved, median, post, ratio, time } from "./measure.ts";

const files = { "f.txt": source(200) };
const read = { name: "get_buffer", arguments: { buffer_path: "f.txt" } };
const clientInfo = { name: "bench", version: "1" };

function succeeded(text: string): void {
  const { result } = JSON.parse(text);
  if (!result || result.isError) throw new Error(`A request failed: ${text}`);
}

/** Starts the command and shakes hands, as a client does. */
async function startCommand(scratch: Scratch, flags: string[]) {
  const options = { cwd: scratch.project, env: scratch.env };
  const child = spawn(process.execPath, [COMMAND, ...flags], options);
  const lines = createInterface(child.stdout);
  const send = (message: object) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  async function request(method: string, params: object) {
    send({ id: 1, method, params });
    succeeded((await once(lines, "line"))[0]);
  }
  await request("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo });
  send({ method: "notifications/initialized" });
  return { read: () => request("tools/call", read), stop: () => once(child.stdin.end() && child, "exit") };
}

async function embeddedStart() {
  const scratch = new Scratch(files);
  const samples: number[][] = [[], [], []];
  for (let round = 0; round < 21; round++) {
    let start = performance.now();
    const command = await startCommand(scratch, ["--mode", "embedded", "--config-mode", "minimal", "--nvim", NVIM]);
    await command.read();
    samples[0].push(performance.now() - start);
    await command.stop();

    start = performance.now();
    const { child } = await startFloor();
    samples[1].push(performance.now() - start);
    child.kill();
    await once(child, "exit");

    const clean = () => spawn(NVIM, ["--clean", "--headless", "+quit"], { env: scratch.env, stdio: "ignore" });
    samples[2].push(await time(() => once(clean(), "exit")));
  }
  const [ours, node, neovim] = samples.map(median);
  ratio("Embedded and minimal, start to first result", ours, node + neovim, "bare fastify plus `nvim --clean`", 2);
  scratch.remove();
}

async function otherRoutes() {
  const nvim = await new Neovim({ files, ui: false }).ready();
  const url = await nvim.serve();
  const command = await startCommand(nvim.scratch, ["--socket", await nvim.eval("v:servername")]);
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": clientInfo,
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const body = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { ...read, _meta } };
  const headers = { "mcp-protocol-version": "2026-07-28", "mcp-method": body.method, "mcp-name": read.name };
  const samples = await interleaved(
    {
      http: () => call(url, read.name, read.arguments),
      stdio: command.read,
      modern: async () => succeeded(await post(url, body, headers)),
    },
    2000,
    1000,
  );
  const base = median(samples.http);
  ratio("`get_buffer` over stdio, attached, median", median(samples.stdio), base, "over HTTP");
  ratio("`get_buffer` in revision 2026-07-28, median", median(samples.modern), base, "in earlier ones");
  await command.stop();
  await nvim.quit();
}

/** The command's start, and what stdio and the 2026 revision cost a call. */
export async function cli() {
  await embeddedStart();
  await otherRoutes();
}
