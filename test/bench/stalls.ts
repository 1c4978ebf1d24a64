import { LONG, SAMPLES, started } from "../support/lsp.ts";
import { type Neovim, until } from "../support/neovim.ts";
import { lineEdit, source } from "./calls.ts";
import { start } from "./large.ts";
import { call, median, ratio, row } from "./measure.ts";

export const FRAME_MS = 16;

// Records the longest time that the editor's main loop was held, as a key press would meet it.
export const STALL_METER = `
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

export const stallMeter = (nvim: Neovim) => async (work: () => unknown) => {
  await nvim.lua("watch_stalls()");
  await work();
  return nvim.lua<number>("return longest_stall()");
};

type Work = (round: number) => unknown;

/** Prints the median of our longest stalls beside that of Neovim's own way. */
async function compare(nvim: Neovim, measure: string, own: string, ours: Work, theirs: Work) {
  const samples: number[][] = [[], []];
  for (let round = 0; round < 15; round++) {
    for (const [index, work] of [ours, theirs].entries()) {
      samples[index].push(await stallMeter(nvim)(() => work(round)));
    }
  }
  ratio(measure, median(samples[0]), median(samples[1]), own, 1.5);
}

const DIAGNOSTICS = `
local found = {}
for index = 1, 5000 do
  found[index] = { lnum = index * 20 - 1, col = 0, message = "unused", severity = 1 + index % 4, user_data = { lsp = {} } }
end
vim.diagnostic.set(vim.api.nvim_create_namespace("bench"), 0, found, { signs = false, underline = false })`;

async function context() {
  const { nvim, url } = await start({ f: source(100_000) }, STALL_METER);
  const stall = stallMeter(nvim);
  async function longest(state: string, rounds: number) {
    const samples: number[] = [];
    for (let round = 0; round < rounds; round++) samples.push(await stall(() => call(url, "get_context")));
    const worst = Math.max(...samples);
    const shown = `${worst.toFixed(1)} ms (median ${median(samples).toFixed(1)} ms)`;
    row(`Longest stall of \`get_context\`, 100,000 lines, ${state}`, shown, "", `${FRAME_MS} ms`, worst <= FRAME_MS);
  }
  await longest("from the first call on", 20);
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

async function everyday() {
  const { nvim, url } = await start({ f: source(100_000) }, STALL_METER);
  const stall = stallMeter(nvim);
  async function rounds(measure: string, from: number, to: number) {
    const longest = await stall(async () => {
      for (let round = from; round < to; round++) {
        const line = 1 + round * 300;
        await call(url, "get_buffer", { start_line: line, end_line: line + 199 });
        await call(url, "edit_buffer", lineEdit(round, line, round % 2 ? { action: "insert" } : {}));
        await call(url, "get_context");
      }
    });
    row(measure, `${longest.toFixed(1)} ms`, "", `${FRAME_MS} ms`, longest <= FRAME_MS);
  }
  await rounds("Longest stall in 100,000 lines: the first read and edit, which copies the text", 0, 1);
  await rounds("Longest stall in 100,000 lines: further ranged reads, line edits, `get_context`", 1, 300);

  await compare(
    nvim,
    "Stall of `save_buffer`, 100,000 lines",
    "`:write`",
    () => call(url, "save_buffer"),
    () => nvim.command("silent write"),
  );
  await nvim.command("call setline(70000, ['ours 0;', 'theirs 0;'])");
  await compare(
    nvim,
    "Stall of `edit_text`, 100,000 lines",
    "`:%substitute`",
    (round) => call(url, "edit_text", { old_text: `ours ${round};`, new_text: `ours ${round + 1};` }),
    (round) => nvim.command(`silent %substitute/\\Vtheirs ${round};/theirs ${round + 1};/`),
  );
  await compare(
    nvim,
    "Stall of `search`, 100,000 unsaved lines",
    "`:vimgrep`",
    () => call(url, "search", { pattern: "value_99999" }),
    () => nvim.command("silent vimgrep /value_99999/j %"),
  );
  await nvim.quit();
}

// Semantic tokens would hold the editor longer than the formatting does, and at no fixed time.
const FORMAT_ONLY = `
vim.cmd("syntax off | autocmd FileType typescript setlocal expandtab shiftwidth=2")
vim.api.nvim_create_autocmd("LspAttach", { callback = function(event)
  vim.lsp.get_client_by_id(event.data.client_id).server_capabilities.semanticTokensProvider = nil
end })`;

async function format() {
  const { server, files } = SAMPLES.TypeScript;
  const { "main.ts": code, ...project } = files(33_333);
  const init = `${STALL_METER}\n${FORMAT_ONLY}\n${started(server)}`;
  // Checking the types would cost the server several seconds after each change.
  const { nvim, url } = await start({ ...project, "main.ts": `// @ts-nocheck\n${code}` }, init);
  // A slow machine's server needs longer to take in a file of this size than one call waits.
  const answers = () =>
    call(url, "get_hover", { line: 2, symbol: "f0" }).catch((error) => {
      if (!error.message.includes("TIMEOUT")) throw error;
    });
  await call(url, "get_diagnostics", LONG);
  async function medianStall(work: () => Promise<unknown>) {
    const samples: number[] = [];
    for (let round = 0; round < 3; round++) {
      await nvim.lua(`for line = 3, 99000, 999 do vim.fn.setline(line, "   " .. vim.fn.getline(line)) end`);
      await until(answers, "the language server to catch up", 180_000);
      const formatted = () => until(async () => (await nvim.eval("getline(3)")) === "  return a + 0;");
      samples.push(await stallMeter(nvim)(() => work().then(formatted)));
    }
    return median(samples);
  }
  // Neovim's own way goes first: once an agent has changed the buffer, the review adds its cost to every change.
  const theirs = await medianStall(() => nvim.lua("vim.lsp.buf.format({ async = true })"));
  const ours = await medianStall(() => call(url, "format_buffer", { wait_ms: 0 }));
  const own = "`vim.lsp.buf.format({ async = true })`";
  ratio("Stall of `format_buffer`, 100,000 lines with 100 to mend", ours, theirs, own, 1.5);
  await nvim.quit();
}

/** How long a call holds the editor, in a buffer of 100,000 lines. */
export async function stalls() {
  await everyday();
  await context();
  await format();
}
