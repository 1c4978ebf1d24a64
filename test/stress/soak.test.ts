// @heavy
// SOAK_CALLS sets the length. The first half kills hosts and restarts the server. The second keeps one host,
// so that its growth shows. Clients drop out mid-call throughout.
import { execFileSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { expect, test } from "vitest";
import { Agent } from "../support/agent.ts";
import { ALL, numbered, startNeovim } from "../support/editor.ts";
import { isAlive, type Neovim, until } from "../support/neovim.ts";

const CALLS = Number(process.env.SOAK_CALLS ?? 8000);
const CLIENTS = 16;
const LIBRARY = 120;
const UPSETS = 8;
const HANG_MS = 30_000;
const KEY_GAP_MS = 15;
/** What follows from a call that was cut off, from the user's typing, or from a stop. */
const EXPECTED = /^(STALE|CONFLICT|NOT_FOUND|AMBIGUOUS|EDITOR_BUSY)|^EDITOR_ERROR.*stopped/;

const range = (count: number) => Array.from({ length: count }, (_, index) => index);

/** The calls that one client makes in turn. The user types in shared.txt, below the clients' lines. */
function mix(client: number, turn: number): [string, object][] {
  const own = { buffer_path: `own/${client}.txt` };
  const shared = { buffer_path: "shared.txt" };
  const [short, long] = [`<${client}>`, `<${client}+\nmore ${client}>`];
  const everyTurn: [string, object][] = [
    ["get_buffer", { ...shared, end_line: 40 }],
    ["edit_text", { ...shared, old_text: short, new_text: long }],
    ["get_context", {}],
    ["apply_edits", { edits: [{ path: "shared.txt", old_text: long, new_text: short }] }],
    ["get_buffer", own],
    ["edit_buffer", { ...own, action: "replace", start_line: 1, new_lines: [`turn ${turn}`] }],
    ["get_buffer", { buffer_path: `library/${(client * 8 + turn) % LIBRARY}.txt` }],
  ];
  const inRotation: [string, object][] = [
    ["undo_change", {}],
    ["save_buffer", own],
    ["list_buffers", {}],
    ["get_diagnostics", shared],
    ["set_quickfix_list", { entries: [{ filename: "shared.txt", line: 1, text: `turn ${turn}` }] }],
    ["search", { pattern: "turn", path: "own" }],
    ["evaluate", { code: "return 1" }],
    ["get_buffer", { buffer_path: "missing.txt" }],
    ["list_changes", {}],
    ["get_cursor", {}],
    ["run_in_terminal", { command: "echo done", show: false }],
  ];
  return [...everyTurn, inRotation[(client + turn) % inRotation.length]];
}

async function footprint(nvim: Neovim) {
  const [editor = 0, host] = [nvim.process.pid, (await nvim.status()).pid];
  const descriptors = (pid: number) =>
    process.platform === "linux"
      ? readdirSync(`/proc/${pid}/fd`).length
      : execFileSync("lsof", ["-p", String(pid)], { encoding: "utf8" }).split("\n").length;
  const megabytes = (pid: number) => Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)])) / 1024;
  return {
    buffers: await nvim.lua<number>("return #vim.api.nvim_list_bufs()"),
    luaMb: await nvim.lua<number>("collectgarbage() collectgarbage() return collectgarbage('count') / 1024"),
    editorMb: megabytes(editor),
    editorDescriptors: descriptors(editor),
    hostMb: megabytes(host),
    hostDescriptors: descriptors(host),
  };
}

test("16 clients work beside a typing user, through every upset", { timeout: 120_000 + CALLS * 30 }, async () => {
  const files = Object.fromEntries([
    [
      "shared.txt",
      `${range(CLIENTS)
        .map((client) => `<${client}>\n`)
        .join("")}typed:\n`,
    ],
    ...range(CLIENTS).map((client) => [`own/${client}.txt`, numbered(50)]),
    ...range(LIBRARY).map((index) => [`library/${index}.txt`, numbered(200)]),
  ]);
  const nvim = await startNeovim({ files, open: ["shared.txt"], options: { ...ALL, review: 1 } });
  const url = await nvim.serve();
  const { port } = await nvim.status();

  const outcomes: Record<string, number> = {};
  const unexpected: string[] = [];
  let answered = 0;
  const clients = range(CLIENTS).map(() => ({ turn: 0, agent: undefined as Agent | undefined }));

  async function work(client: number, goal: number) {
    const state = clients[client];
    while (answered < goal) {
      state.agent ??= await until(() => Agent.connect(url, `client ${client}`).catch(() => undefined));
      for (const [name, args] of mix(client, ++state.turn)) {
        const pending: Promise<string> = state.agent.call(name, args, { timeout: HANG_MS }).then(
          ({ code, text }) => (code && !EXPECTED.test(text) ? text : (code ?? "ok")),
          (error) => (/timed out/i.test(error.message) ? "hung" : "cut off"),
        );
        const dropsOut = (state.turn + client) % 25 === 0 && name === "edit_buffer";
        if (dropsOut) await pause(1).then(() => state.agent?.client.close());
        const outcome = await pending;
        outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
        if (!/^(ok|cut off|[A-Z_]+)$/.test(outcome)) unexpected.push(`${name}: ${outcome}`);
        if (outcome !== "cut off") answered++;
        if (dropsOut || outcome === "cut off") {
          await state.agent.client.close();
          state.agent = undefined;
          break;
        }
      }
    }
  }
  const workUntil = (goal: number) => Promise.all(range(CLIENTS).map((client) => work(client, goal)));

  async function upset() {
    for (const index of range(UPSETS)) {
      await until(() => answered > ((index + 1) * CALLS) / 2 / (UPSETS + 1), "calls", 60_000 + CALLS * 10);
      const { pid } = await nvim.status();
      if (index % 2 === 0) process.kill(pid, "SIGKILL");
      else await nvim.command(`McpServerStop | McpServerStart ${port}`);
      await until(async () => !isAlive(pid) && ![pid, undefined].includes((await nvim.status()).pid), "a new host");
    }
  }

  const typed: string[] = [];
  let typing = true;
  const user = (async () => {
    for (await nvim.type("GA"); typing; await pause(KEY_GAP_MS)) {
      typed.push(`w${typed.length}`);
      await nvim.type(`${typed.length % 10 === 0 ? "<Esc>Go" : " "}${typed.at(-1)}`);
    }
  })();

  await Promise.all([workUntil(CALLS / 2), upset()]);
  await workUntil(CALLS * 0.7);
  const warm = await footprint(nvim);
  await workUntil(CALLS);
  const end = await footprint(nvim);
  typing = false;
  await user;
  await Promise.all(clients.map(({ agent }) => agent?.client.close()));
  if (process.env.SOAK_CALLS) process.stderr.write(`${JSON.stringify({ outcomes, words: typed.length, warm, end })}\n`);

  expect((await nvim.lines("shared.txt")).join(" ").split("typed: ")[1]).toBe(typed.join(" "));
  expect(unexpected).toEqual([]);
  expect(outcomes.ok).toBeGreaterThan(CALLS * 0.8);
  expect(outcomes["cut off"]).toBeGreaterThan(UPSETS);
  expect(await nvim.messages()).not.toMatch(/traceback|E\d+:/);
  // The margins are for what comes and goes: idle connections, finished terminals, garbage not yet collected.
  expect(end.buffers).toBeLessThanOrEqual(warm.buffers + 4);
  expect(end.editorDescriptors).toBeLessThanOrEqual(warm.editorDescriptors + 8);
  expect(end.hostDescriptors).toBeLessThanOrEqual(warm.hostDescriptors + CLIENTS);
  expect(end.luaMb).toBeLessThan(warm.luaMb + 2);
  expect(end.editorMb).toBeLessThan(warm.editorMb + 10);
  expect(end.hostMb).toBeLessThan(warm.hostMb + 40);
});
