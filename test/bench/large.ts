import { Neovim } from "../support/neovim.ts";
import { lineEdit, source } from "./calls.ts";
import { call, interleaved, median, ratio } from "./measure.ts";

const options = { allow_edit: 1, allow_save: 1 };

export async function start(files: Record<string, string>, init = "") {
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

/** Large buffers and many files. */
export async function large() {
  await bySize();
  await byFileCount();
}
