import { Neovim } from "../support/neovim.ts";
import { lineEdit, source } from "./calls.ts";
import { call, interleaved, median, ratio, row } from "./measure.ts";

const FRAME_MS = 16;
const options = { allow_edit: 1, allow_save: 1 };

async function start(files: Record<string, string>, init = "") {
  const nvim = await new Neovim({ files, open: Object.keys(files), options, init, ui: false }).ready();
  return { nvim, url: await nvim.serve() };
}

async function bySize() {
  const { nvim, url } = await start({ small: source(200), large: source(200_000), huge: source(1_000_000) });
  const reads = await interleaved(
    {
      small: () => call(url, "get_buffer", { buffer_path: "small" }),
      huge: () => call(url, "get_buffer", { buffer_path: "huge", start_line: 500_001, end_line: 500_200 }),
    },
    1500,
  );
  ratio("200 lines of 1,000,000", median(reads.huge), median(reads.small), "200 of 200", 1.5);
  const edits = await interleaved(
    {
      small: (round) => call(url, "edit_buffer", lineEdit(round, 100, { buffer_path: "small" })),
      large: (round) => call(url, "edit_buffer", lineEdit(round, 100_000, { buffer_path: "large" })),
    },
    1500,
  );
  ratio("One-line edit in 200,000 lines", median(edits.large), median(edits.small), "in 200 lines", 2);
  await nvim.quit();
}

async function byFileCount() {
  const names = Array.from({ length: 220 }, (_, index) => `f${index}`);
  const { nvim, url } = await start({});
  nvim.scratch.write(Object.fromEntries(names.map((name) => [name, `round 0\n${source(50)}`])));
  const over = (paths: string[]) => (round: number) =>
    call(url, "apply_edits", {
      edits: paths.map((path) => ({ path, old_text: `round ${round}\n`, new_text: `round ${round + 1}\n` })),
    });
  const samples = await interleaved({ few: over(names.slice(0, 20)), many: over(names.slice(20)) }, 40);
  ratio("`apply_edits` over 200 files", median(samples.many), median(samples.few), "over 20", 12);
  await nvim.quit();
}

// Records the longest time that the editor's main loop was held, as a key press would meet it.
const STALL_METER = `
local timer, last, longest = vim.uv.new_timer(), 0, 0
local function tick()
  local now = vim.uv.hrtime()
  last, longest = now, math.max(longest, now - last)
end
function _G.watch_stalls()
  last, longest = vim.uv.hrtime(), 0
  timer:start(1, 1, vim.schedule_wrap(tick))
end
function _G.longest_stall()
  tick()
  timer:stop()
  return longest / 1e6
end`;

const stallMeter = (nvim: Neovim) => async (work: () => unknown) => {
  await nvim.lua("watch_stalls()");
  await work();
  return nvim.lua<number>("return longest_stall()");
};

const DIAGNOSTICS = `
local found = {}
for index = 1, 5000 do
  found[index] = { lnum = index * 20 - 1, col = 0, message = "unused", severity = 1 + index % 4, user_data = { lsp = {} } }
end
vim.diagnostic.set(vim.api.nvim_create_namespace("bench"), 0, found, { signs = false, underline = false })`;

async function contextStalls() {
  const { nvim, url } = await start({ f: source(100_000) }, STALL_METER);
  const stall = stallMeter(nvim);
  async function longest(state: string, rounds: number, tool = "get_context", args = {}) {
    const samples: number[] = [];
    for (let round = 0; round < rounds; round++) samples.push(await stall(() => call(url, tool, args)));
    const worst = Math.max(...samples);
    const shown = `${worst.toFixed(1)} ms (median ${median(samples).toFixed(1)} ms)`;
    row(`Longest stall of \`${tool}\`, 100,000 lines, ${state}`, shown, "", `${FRAME_MS} ms`, worst <= FRAME_MS);
  }
  await longest("from the first call on", 20);
  await nvim.type("x");
  await longest("unsaved", 20, "search", { pattern: "value_99999" });
  await nvim.type("ggVG");
  await longest("all selected", 20);
  await nvim.type("<Esc>gg<C-v>Gll");
  await longest("a block selected", 20);
  await nvim.type("<Esc>");
  await nvim.lua(DIAGNOSTICS);
  await nvim.type("ggVG<Esc>");
  await longest("5,000 diagnostics selected", 20);
  await nvim.quit();
}

async function stalls() {
  const { nvim, url } = await start({ f: source(100_000) }, STALL_METER);
  const stall = stallMeter(nvim);
  const longest = await stall(async () => {
    for (let round = 0; round < 300; round++) {
      const line = 1 + round * 300;
      await call(url, "get_buffer", { start_line: line, end_line: line + 199 });
      await call(url, "edit_buffer", lineEdit(round, line, round % 2 ? { action: "insert" } : {}));
      await call(url, "get_context");
    }
  });
  const name = "Longest stall in 100,000 lines: ranged reads, line edits, `get_context`";
  row(name, `${longest.toFixed(1)} ms`, "", `${FRAME_MS} ms`, longest <= FRAME_MS);

  async function compare(
    measure: string,
    own: string,
    ours: (round: number) => unknown,
    theirs: (round: number) => unknown,
  ) {
    const samples: number[][] = [[], []];
    for (let round = 0; round < 15; round++) {
      samples[0].push(await stall(() => ours(round)));
      samples[1].push(await stall(() => theirs(round)));
    }
    ratio(measure, median(samples[0]), median(samples[1]), own, 1.5);
  }
  await compare(
    "Stall of `save_buffer`, 100,000 lines",
    "`:write`",
    () => call(url, "save_buffer"),
    () => nvim.command("silent write"),
  );
  await nvim.command("call setline(70000, ['ours 0;', 'theirs 0;'])");
  await compare(
    "Stall of `edit_text`, 100,000 lines",
    "`:%substitute`",
    (round) => call(url, "edit_text", { old_text: `ours ${round};`, new_text: `ours ${round + 1};` }),
    (round) => nvim.command(`silent %substitute/\\Vtheirs ${round};/theirs ${round + 1};/`),
  );
  await nvim.quit();
}

/** Large buffers and many files. */
export async function large() {
  await bySize();
  await byFileCount();
  await stalls();
  await contextStalls();
}
