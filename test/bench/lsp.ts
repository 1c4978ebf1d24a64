import { LONG, SAMPLES, type Sample, started } from "../support/lsp.ts";
import { Neovim } from "../support/neovim.ts";
import { ASK_DIRECTLY } from "./ask-directly.ts";
import { call, median, ratio, row, time } from "./measure.ts";

const EDITS_PER_FILE = 100;
const SMALL = 7;
const LARGE = 2000;
const SLEEP_MS = 500;

interface Tally {
  wrong: number;
  pending: number;
  ours: number[];
  direct: number[];
}

/** Breaks and mends a file in turn. Each break has a name of its own, so an old answer cannot pass for a new one. */
async function breakAndMend({ server, path, files, good, bad }: Sample, functions: number): Promise<Tally> {
  const options = { allow_edit: 1 };
  const nvim = new Neovim({ files: files(functions), open: [path], init: started(server), options, ui: false });
  const url = await (await nvim.ready()).serve();
  const tally: Tally = { wrong: 0, pending: 0, ours: [], direct: [] };

  const settle = async (name?: string) => {
    const { status, diagnostics } = JSON.parse(await call(url, "get_diagnostics", LONG));
    const right = name ? diagnostics.length === 1 && diagnostics[0].message.includes(name) : diagnostics.length === 0;
    if (status === "complete" && !right) tally.wrong++;
  };
  const edit = async (old_text: string, new_text: string, name?: string) => {
    let result = "";
    tally.ours.push(await time(async () => (result = await call(url, "edit_text", { old_text, new_text }))));
    const right = new RegExp(name ? `complete: 1 new, 0 fixed\n.*${name}\\b` : "complete: 0 new, 1 fixed");
    if (result.includes("Diagnostics pending")) {
      tally.pending++;
      await settle(name);
    } else if (!right.test(result)) {
      tally.wrong++;
    }
  };

  await settle();
  for (let round = 0; round < EDITS_PER_FILE / 2; round++) {
    const name = `missing_${round}`;
    await edit(good, bad(name), name);
    await edit(bad(name), good);
    if (functions === SMALL) {
      tally.direct.push(await time(() => nvim.lua(ASK_DIRECTLY, good, bad(`other_${round}`), true, false)));
      tally.direct.push(await time(() => nvim.lua(ASK_DIRECTLY, bad(`other_${round}`), good, false, false)));
      await settle();
    }
  }
  await nvim.quit();
  return tally;
}

/** Edit-to-diagnostics with real language servers, at the default wait. */
export async function lsp() {
  for (const [name, sample] of Object.entries(SAMPLES)) {
    const small = await breakAndMend(sample, SMALL);
    const large = await breakAndMend(sample, LARGE);
    const canBeAsked = name !== "lua-language-server";
    const wrong = small.wrong + large.wrong;
    const share = (tally: Tally) => (100 * tally.pending) / EDITS_PER_FILE;
    row(`${name}: wrong \`complete\` answers`, `${wrong} in ${2 * EDITS_PER_FILE} edits`, "", "0", wrong === 0);
    const rare = canBeAsked ? share(small) < 5 : undefined;
    row(`${name}: \`pending\`, small file`, `${share(small)}%`, "", canBeAsked ? "under 5%" : "", rare);
    row(`${name}: \`pending\`, 2,000 functions`, `${share(large)}%`, "");

    const [ours, direct] = [median(small.ours), median(small.direct)];
    const measure = `${name}: edit to diagnostics, small file, median`;
    const baseline = `${direct.toFixed(1)} ms, ${canBeAsked ? "asking directly" : "waiting for its push"}`;
    row(measure, `${ours.toFixed(1)} ms`, baseline, "1.2x + 20 ms", ours <= 1.2 * direct + 20);
    ratio(measure, ours, SLEEP_MS, "a fixed sleep", name === "TypeScript" ? 0.2 : undefined);
    ratio(`${name}: edit to diagnostics, 2,000 functions, median`, median(large.ours), SLEEP_MS, "a fixed sleep");
  }
}
