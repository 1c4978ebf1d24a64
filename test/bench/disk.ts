import { readdirSync } from "node:fs";
import { Neovim } from "../support/neovim.ts";
import { call, median, ratio, time } from "./measure.ts";

const FILES = 5000;
const EARLY = 500;

/** Whether the editor's resources stay flat while an agent edits and saves one file after another. Needs Linux. */
export async function disk() {
  const names = Array.from({ length: FILES }, (_, index) => `folder${index % 50}/file${index}.txt`);
  const files = Object.fromEntries(names.map((name) => [name, "old\n"]));
  const nvim = await new Neovim({ files, options: { allow_edit: 1, allow_save: 1 } }).ready();
  const url = await nvim.serve();
  const samples = { ms: [] as number[], descriptors: [] as number[], listed: [] as number[] };
  for (const buffer_path of names) {
    samples.ms.push(
      await time(() => call(url, "edit_text", { buffer_path, old_text: "old", new_text: "new", save: true })),
    );
    if (samples.ms.length % EARLY === 0) {
      // The editor tidies up just after a call.
      await call(url, "get_cursor");
      await new Promise((resolve) => setTimeout(resolve, 1000));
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
