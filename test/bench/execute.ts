import { execFile, execFileSync } from "node:child_process";
import { promisify } from "node:util";
import { Neovim } from "../support/neovim.ts";
import { call, interleaved, median, percentile, ratio, row, time } from "./measure.ts";

const run = promisify(execFile);

const TERMINAL_OVERHEAD_MS = 30;
const FLOOD_BYTES = 100e6;
const EDITOR_GROWTH_MB = 50;
const HOST_GROWTH_MB = 30;

const lines = (count: number) => "const value = compute(first, second); // a line of usual length\n".repeat(count);

function residentMb(pid: number): number {
  return Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)], { encoding: "utf8" })) / 1024;
}

async function shortCommand(url: string) {
  const samples = await interleaved(
    { ours: () => call(url, "run_in_terminal", { command: "true" }), direct: () => run("/bin/sh", ["-c", "true"]) },
    100,
  );
  const [ours, direct] = [median(samples.ours), median(samples.direct)];
  const met = ours - direct <= TERMINAL_OVERHEAD_MS;
  const baseline = `${direct.toFixed(1)} ms, spawned directly`;
  row("`run_in_terminal` of `true`", `${ours.toFixed(1)} ms`, baseline, `+${TERMINAL_OVERHEAD_MS} ms`, met);
}

async function flood(nvim: Neovim, url: string) {
  const processes = [
    { name: "editor", pid: await nvim.eval<number>("getpid()"), bound: EDITOR_GROWTH_MB },
    { name: "host", pid: (await nvim.status()).pid, bound: HOST_GROWTH_MB },
  ].map((one) => ({ ...one, before: residentMb(one.pid), peak: 0 }));
  const command = `yes '${lines(1).trim()}' | head -c ${FLOOD_BYTES}`;
  const started = performance.now();
  const { terminal } = JSON.parse(await call(url, "run_in_terminal", { command, wait_ms: 0 }));
  const delays: number[] = [];
  for (let running = true; running; ) {
    ({ running } = JSON.parse(await call(url, "read_terminal", { terminal, wait_ms: 250 })));
    delays.push(await time(() => nvim.eval("1")));
    for (const one of processes) one.peak = Math.max(one.peak, residentMb(one.pid));
  }
  row("100 MB of output, time", `${((performance.now() - started) / 1000).toFixed(1)} s`, "");
  row("100 MB of output, the editor's delay (p95)", `${percentile(delays, 0.95).toFixed(1)} ms`, "");
  for (const { name, before, peak, bound } of processes) {
    const measure = `100 MB of output, the ${name}'s peak memory`;
    row(measure, `${peak.toFixed(0)} MB`, `${before.toFixed(0)} MB before`, `+${bound} MB`, peak - before <= bound);
  }
}

async function search(nvim: Neovim, url: string) {
  for (let index = 0; index < 10_000; index++) {
    nvim.scratch.write({ [`tree/${index % 100}/${index}.ts`]: lines(60) + (index % 499 ? "" : "needle\n") });
  }
  const cwd = nvim.scratch.path("tree");
  const samples = await interleaved(
    {
      ours: () => call(url, "search", { pattern: "needle", path: "tree" }),
      alone: () => run("rg", ["--no-config", "--column", "-F", "needle", "."], { cwd }),
    },
    20,
  );
  ratio("`search` of 10,000 files", median(samples.ours), median(samples.alone), "ripgrep alone", 1.5);
}

export async function execute() {
  const { log } = console;
  const nvim = new Neovim({ options: { allow_execute: 1 } });
  try {
    const url = await (await nvim.ready()).serve();
    // This editor has a UI, so that terminals are drawn. At its first event, the `neovim` package silences the console.
    console.log = log;
    await search(nvim, url);
    await shortCommand(url);
    await flood(nvim, url);
  } finally {
    await nvim.quit();
  }
}
