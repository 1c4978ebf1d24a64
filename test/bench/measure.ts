import { Agent, request } from "node:http";

export function percentile(samples: number[], share: number): number {
  const sorted = [...samples].sort((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(sorted.length * share))];
}

export const median = (samples: number[]) => percentile(samples, 0.5);

export const mean = (samples: number[]) => samples.reduce((sum, one) => sum + one) / samples.length;

export async function time(work: () => unknown): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Times each task in turn, round after round, so that a busy moment of the machine hits all of them alike. */
export async function interleaved<Name extends string>(
  tasks: Record<Name, (round: number) => unknown>,
  rounds: number,
  warmUp = Math.ceil(rounds / 5),
): Promise<Record<Name, number[]>> {
  const names = Object.keys(tasks) as Name[];
  const samples = Object.fromEntries(names.map((name) => [name, []])) as Record<Name, number[]>;
  for (let round = 0; round < warmUp + rounds; round++) {
    for (const index of names.keys()) {
      const name = names[(index + round) % names.length];
      const elapsed = await time(() => tasks[name](round));
      if (round >= warmUp) samples[name].push(elapsed);
    }
  }
  return samples;
}

const figure = (value: number) => String(Number(value.toPrecision(3)));

export const cells = (texts: string[]) => `| ${texts.join(" | ")} |\n`;

/** Prints one row of a Markdown table. `met` is absent for a figure without a target. */
export function printRow(texts: string[], met?: boolean): void {
  // The Neovim client takes console.log over once an editor with a UI sends it a window.
  process.stdout.write(cells([...texts, met === undefined ? "" : met ? "met" : "MISSED"]));
}

export function row(measure: string, ours: string, baseline: string, target = "", met?: boolean): void {
  printRow([measure, ours, baseline, target], met);
}

/** Prints a figure beside its baseline, and whether their ratio is at most `limit`. */
export function ratio(
  measure: string,
  ours: number,
  baseline: number,
  name: string,
  limit?: number,
  unit = "ms",
): void {
  const amount = (value: number) => `${figure(value)} ${unit}`.trim();
  const shown = `${amount(ours)} (${figure(ours / baseline)}x)`;
  const met = limit === undefined ? undefined : ours <= baseline * limit;
  row(measure, shown, `${amount(baseline)}, ${name}`, limit ? `${limit}x` : "", met);
}

const keptAlive = new Agent({ keepAlive: true });

/** The lightest client there is, so that the figures are the server's. */
export function post(url: string, body: object, headers: object = {}): Promise<string> {
  const options = { method: "POST", agent: keptAlive, headers: { "content-type": "application/json", ...headers } };
  return new Promise((resolve, reject) => {
    request(url, options, (response) => {
      const chunks: Buffer[] = [];
      response.on("data", (chunk) => chunks.push(chunk)).on("end", () => resolve(String(Buffer.concat(chunks))));
    })
      .on("error", reject)
      .end(JSON.stringify(body));
  });
}

/** Calls a tool that must succeed, and returns its text. */
export async function call(url: string, name: string, args: object = {}): Promise<string> {
  const body = await post(url, { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } });
  const { result } = JSON.parse(body);
  if (!result || result.isError) throw new Error(`${name} failed: ${body}`);
  return result.content[0].text;
}
