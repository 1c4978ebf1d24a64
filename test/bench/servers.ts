import { quitWithServers } from "../lsp/servers/quit.ts";
import { SUBJECTS, type Subject } from "../lsp/servers/table.ts";
import { LONG, SAMPLES, started } from "../support/lsp.ts";
import { Neovim, until } from "../support/neovim.ts";
import { ASK_DIRECTLY } from "./ask-directly.ts";
import { call, median, printRow, ratio, time } from "./measure.ts";

const EDITS = Number(process.env.BENCH_EDITS ?? 100);

type Project = Pick<Subject, "servers" | "env" | "files" | "app" | "good" | "bad" | "needsSaved">;
type Tally = Awaited<ReturnType<typeof breakAndMend>>;

/** Breaks and mends a file in turn. Each break has a name of its own, so an old answer cannot pass for a new one. */
async function breakAndMend({ servers, env, files, app, good, bad, needsSaved }: Project, edits: number) {
  const options = { allow_edit: 1, allow_save: 1 };
  const nvim = new Neovim({ files, env, open: [app], init: started(...servers), options, ui: false });
  const url = await (await nvim.ready()).serve();
  const save = needsSaved === "always";
  const tally = { wrong: 0, pending: 0, ours: [] as number[], direct: [] as number[] };

  const settle = async (name?: string) => {
    const ask = async () => JSON.parse(await call(url, "get_diagnostics", { severity: "warn", ...LONG }));
    const { diagnostics } = await until(() => ask().then((it) => it.status === "complete" && it), "complete", 180_000);
    if (name ? !JSON.stringify(diagnostics).includes(name) : diagnostics.length > 0) tally.wrong++;
  };
  const edit = async (old_text: string, new_text: string, name?: string) => {
    let result = "";
    tally.ours.push(await time(async () => (result = await call(url, "edit_text", { old_text, new_text, save }))));
    const right = new RegExp(name ? `complete: [1-9] new, 0 fixed\n.*${name}` : "complete: 0 new, [1-9] fixed");
    if (result.includes("Diagnostics pending")) {
      tally.pending++;
      await settle(name);
    } else if (!right.test(result)) {
      tally.wrong++;
    }
  };

  await settle();
  for (let round = 0; round < edits / 2; round++) {
    const name = `missing_${round}_`;
    await edit(good, bad(name), name);
    await edit(bad(name), good);
    if (round % 5 === 0) {
      tally.direct.push(await time(() => nvim.lua(ASK_DIRECTLY, good, bad(`other_${round}`), true, save)));
      tally.direct.push(await time(() => nvim.lua(ASK_DIRECTLY, bad(`other_${round}`), good, false, save)));
      await settle();
    }
  }
  await quitWithServers(nvim);
  return { ...tally, ours: median(tally.ours), direct: median(tally.direct) };
}

export const SERVER_COLUMNS = ["Server", "Wrong", "`pending`", "Ours", "Directly", ""];

/** Prints a server's row, if BENCH_SERVERS, a pattern for the names, does not leave it out. */
async function measure(name: string, subject: Project, isMet: (tally: Tally) => boolean) {
  if (!new RegExp(process.env.BENCH_SERVERS ?? "").test(name)) return;
  const tally = await breakAndMend(subject, EDITS);
  const times = [tally.ours, tally.direct].map((ms) => `${ms.toFixed(1)} ms`);
  printRow([name, String(tally.wrong), String(tally.pending), ...times], isMet(tally));
}

/** Edit-to-diagnostics with every server of the tests' table, at the default wait. */
export async function servers() {
  const isMet = ({ wrong, pending, ours, direct }: Tally) =>
    wrong === 0 && pending < 0.05 * EDITS && ours <= 1.2 * direct + 20;
  for (const [name, subject] of Object.entries(SUBJECTS)) await measure(name, subject, isMet);
}

/** The same in a file of 2,000 functions. A server may take longer than a call waits, so only a wrong answer misses. */
export async function lsp() {
  for (const [name, { server, path, files, good, bad }] of Object.entries(SAMPLES)) {
    await measure(name, { servers: [server], files: files(2000), app: path, good, bad }, ({ wrong }) => wrong === 0);
  }
}

/** What we add to pyright's own time for an edit, in a small workspace and in a large one. */
export async function workspace() {
  const share = async (count: number) => {
    const more = Array.from({ length: count }, (_, index) => [`more/${index % (count / 50)}/m${index}.py`, "x = 1\n"]);
    const { pyright } = SUBJECTS;
    const { ours, direct } = await breakAndMend(
      { ...pyright, files: { ...pyright.files, ...Object.fromEntries(more) } },
      300,
    );
    return ours - direct;
  };
  const small = await share(500);
  ratio("Our share of edit to diagnostics, 50,000 files", await share(50_000), small, "at 500 files", 1.2);
}
