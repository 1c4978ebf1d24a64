import { Neovim } from "../support/neovim.ts";
import { call, interleaved, median, ratio, row, time } from "./measure.ts";
import { press } from "./review.ts";

const LINES = 20_000;
const PER_CALL = 1000;

const text = Array.from({ length: LINES }, (_, index) => `const value${index} = compute(${index});\n`).join("");

/** An editor whose cursor is in the middle of `count` notes, on every other line. */
async function start(count: number) {
  const nvim = await new Neovim({ files: { f: text }, open: ["f"], init: "vim.o.swapfile = false" }).ready();
  const url = await nvim.serve();
  const notes = Array.from({ length: count }, (_, index) => ({
    path: "f",
    line: LINES / 2 - count + 2 * index + 1,
    text: `Note ${index} has a sentence of a usual length, which is wrapped at the edge of the window. `.repeat(2),
  }));
  const ms = await time(async () => {
    for (let first = 0; first < count; first += PER_CALL) {
      await call(url, "add_notes", { notes: notes.slice(first, first + PER_CALL) });
    }
  });
  await nvim.type(`${LINES / 2 + 1}Gzz`);
  return { nvim, ms };
}

export async function notes() {
  const [none, usual, tenfold] = [await start(0), await start(1000), await start(10_000)];
  const steps = {
    "A key on a noted line": ["A", "x", "<BS>"],
    "A new line": ["o", "<CR>", "<BS>"],
    "Scrolling a line": ["", "<C-e>", "<C-e>"],
  };
  for (const [name, [before, ...keys]] of Object.entries(steps)) {
    for (const { nvim } of [none, usual, tenfold]) await press(nvim, `<Esc>${before}`);
    const pressing =
      ({ nvim }: typeof none) =>
      (round: number) =>
        press(nvim, keys[round % 2]);
    const samples = await interleaved(
      { none: pressing(none), usual: pressing(usual), tenfold: pressing(tenfold) },
      200,
    );
    const [without, among, amongMore] = [samples.none, samples.usual, samples.tenfold].map(median);
    const baseline = `${without.toFixed(2)} ms, among none`;
    row(`${name}, among 1,000 notes`, `${among.toFixed(2)} ms`, baseline, "+1 ms", among <= without + 1);
    row("The same among 10,000", `${amongMore.toFixed(2)} ms`, baseline);
  }
  ratio("Adding 10,000 notes", tenfold.ms, usual.ms, "1,000", 12);
  await Promise.all([none, usual, tenfold].map(({ nvim }) => nvim.quit()));
}
