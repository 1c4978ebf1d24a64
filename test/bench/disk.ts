import { readdirSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { Neovim } from "../support/neovim.ts";
import { call, median, ratio, row, time } from "./measure.ts";

const FILES = 5000;
const EARLY = 500;

/** Whether the editor's resources stay flat while an agent edits and saves one file after another. Needs Linux. */
async function manyFiles() {
  const names = Array.from({ length: FILES }, (_, index) => `folder${index % 50}/file${index}.txt`);
  const files = Object.fromEntries(names.map((name) => [name, "old\n"]));
  const nvim = await new Neovim({ files, ui: false, options: { allow_edit: 1, allow_save: 1 } }).ready();
  const url = await nvim.serve();
  const samples = { ms: [] as number[], descriptors: [] as number[], listed: [] as number[] };
  for (const buffer_path of names) {
    samples.ms.push(
      await time(() => call(url, "edit_text", { buffer_path, old_text: "old", new_text: "new", save: true })),
    );
    if (samples.ms.length % EARLY === 0) {
      // The editor tidies up just after a call.
      await call(url, "get_cursor");
      await pause(1000);
      samples.descriptors.push(readdirSync(`/proc/${nvim.process.pid}/fd`).length);
      samples.listed.push(await nvim.eval("len(getbufinfo({'buflisted': 1}))"));
    }
  }
  const after = `after ${FILES} files are edited and saved`;
  const flat = (what: string, counts: number[]) =>
    ratio(`${what} ${after}`, Math.max(...counts), counts[0], `after ${EARLY}`, 1.1, "");
  flat("Open descriptors", samples.descriptors);
  flat("Listed buffers", samples.listed);
  ratio(
    `An edit with a save, ${after}`,
    median(samples.ms.slice(-EARLY)),
    median(samples.ms.slice(0, EARLY)),
    `the first ${EARLY}`,
  );
  await nvim.quit();
}

/** How soon a buffer shows another program's write. */
async function liveReload() {
  for (const count of [200, 2000, 20_000]) {
    const text = (round: number) => `round ${round}\n${"some text on a line\n".repeat(count)}`;
    const nvim = await new Neovim({ files: { f: text(-1) }, open: ["f"], ui: false }).ready();
    await nvim.serve();
    await nvim.command("autocmd FileChangedShellPost * call rpcnotify(1, 'reloaded')");
    const samples: number[] = [];
    for (let round = 0; round < 21; round++) {
      await pause(200);
      const reloaded = new Promise((resolve) => nvim.api.once("notification", resolve));
      nvim.scratch.write({ f: text(round) });
      samples.push(await time(() => reloaded));
    }
    const ms = median(samples);
    row(`From a write to the reload of ${count} lines`, `${ms.toFixed(0)} ms`, "", "200 ms", ms <= 200);
    await nvim.quit();
  }
}

export async function disk() {
  await liveReload();
  await manyFiles();
}
