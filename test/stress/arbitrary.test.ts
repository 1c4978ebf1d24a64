// @heavy
// FUZZ_RUNS is the number of calls per tool, and FUZZ_SEED picks other calls.
import { execFileSync } from "node:child_process";
import { readdirSync, symlinkSync, truncateSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import type { JsonSchema } from "../../ts/tools/define/schema.ts";
import { BUILT_IN } from "../../ts/tools/index.ts";
import { git, numbered, SAVE, startEditor } from "../support/editor.ts";
import { LONG, started, TSCONFIG, TYPESCRIPT } from "../support/lsp.ts";

const RUNS = Number(process.env.FUZZ_RUNS ?? 60);
const SEED = Number(process.env.FUZZ_SEED ?? 1);

const CODES =
  /^(PERMISSION_DENIED|PATH_NOT_ALLOWED|INVALID_ARGUMENT|NOT_FOUND|AMBIGUOUS|STALE|CONFLICT|EDITOR_BUSY|NO_LANGUAGE_SERVER|TOO_LARGE|EDITOR_ERROR): ./s;
const OUR_FAULT =
  /traceback|\.lua:\d|attempt to|bad argument|assertion failed|Invalid '|E976|Cannot read prop|is not a func/;

const FILES = {
  "a.txt": numbered(30),
  "sub/a.txt": "one\r\ntwo\r\n",
  "code.ts": "function greet(name: string) {\n  return 'é😀'+name;\n}\ngreet(1);\n",
  "tsconfig.json": TSCONFIG,
  "empty.txt": "",
  "latin1.txt": Buffer.from("caf\xe9\nline 1", "latin1"),
  "[x] %#$a|b.txt": "line 1\n",
  "binary.bin": Buffer.from([0, 1, 2, 0]),
  "huge.txt": "x",
  ".env": "KEY=1\n",
  "../outside/a.txt": "line 1\n",
};
const NAMES = [...Object.keys(FILES), "new.txt", "new/deep.txt", "sub", "pipe", "loop", "zero", ".", "a.txt/b"];
const WORDS = [
  ...["", " ", "\n", "\r\n", "\0", "line 1", "line", "e", "greet", "é😀", "\ud800", "x".repeat(5000), "a\nb\n"],
  ...["%", "#", "-x", "|quit", "`touch ran`", "$HOME", "~", "<cfile>", "\\", "%s%d", "(", "[", "*", "**/{a,", "\\v("],
  ...["term://touch ran", "HEAD", "main...", "HEAD:a.txt", "--output=ran", "lua", "E"],
];

const NOTHING = fc.constant(undefined);
// Most values are good ones, or few calls would get past the first check.
const mostly = <T>(good: T[], others: fc.Arbitrary<T>) =>
  fc.oneof({ weight: 2, arbitrary: fc.constantFrom(...good) }, others);
const oddText = fc.oneof(fc.constantFrom(...WORDS), fc.string({ unit: "binary" }));
const anyText = fc.oneof(fc.constantFrom("line 30", "line 2", "greet"), oddText);
const anyPath = mostly(["a.txt", "code.ts", "new.txt"], mostly(NAMES, oddText));
const anyNumber = mostly([1, 2, 3], fc.constantFrom(0, -1, 4, 30, 31, 1e6, 2 ** 31 - 1, 2 ** 31, 2 ** 53, 1.5));

function plausible(name: string, schema: JsonSchema): fc.Arbitrary<unknown> {
  const { type, items, properties, required } = schema;
  if (schema.enum) return fc.constantFrom(...schema.enum);
  if (name === "wait_ms") return fc.constantFrom(0, 1, 50_001);
  if (type === "boolean") return fc.boolean();
  if (type === "integer" || type === "number") return anyNumber;
  if (type === "array") return fc.array(plausible(name, items ?? {}), { maxLength: 3 });
  if (!properties) return /path|^file_|filename|cwd/.test(name) ? anyPath : anyText;
  const fields = Object.entries(properties).map(([key, field]) => {
    const value = fc.oneof({ weight: 30, arbitrary: plausible(key, field) }, fc.jsonValue({ maxDepth: 2 }));
    const absent = { weight: ["buffer_id", "expected_text", "symbol"].includes(key) ? 6 : 1, arbitrary: NOTHING };
    return [key, required?.includes(key) ? value : fc.oneof(absent, value)];
  });
  return fc.record(Object.fromEntries(fields));
}

const anyCall = fc.oneof(
  ...[...BUILT_IN.values()].map(({ tool, schema }) => {
    const args = fc.oneof({ weight: 30, arbitrary: plausible("", schema) }, fc.dictionary(anyText, fc.jsonValue()));
    return fc.tuple(fc.constant(tool.name), args as fc.Arbitrary<object>);
  }),
);

test("any arguments get a result or a coded error", { timeout: 120_000 + RUNS * 2000 }, async () => {
  const { nvim, agent, project } = await startEditor({
    files: FILES,
    options: { ...SAVE, roots: ["."] },
    init: started(TYPESCRIPT),
  });
  git(project, "init", "--quiet");
  git(project, "add", "--all");
  git(project, "commit", "--quiet", "--message=first");
  truncateSync(project.path("huge.txt"), 2 ** 31);
  execFileSync("mkfifo", [project.path("pipe")]);
  symlinkSync("loop", project.path("loop"));
  symlinkSync("/dev/zero", project.path("zero"));
  await nvim.open("a.txt");
  const { pid } = await nvim.status();
  expect((await agent.json("get_diagnostics", { buffer_path: "code.ts", ...LONG })).status).toBe("complete");

  const succeeded = new Set<string>();
  let count = 0;
  const property = fc.asyncProperty(anyCall, async ([name, args]) => {
    if (++count % 200 === 0) {
      // Else the calls soon leave no file to work on, and no room for a window.
      await nvim.command("silent! tabonly! | silent! %bwipeout!");
      project.write({ "a.txt": FILES["a.txt"], "code.ts": FILES["code.ts"] });
      await nvim.open("a.txt");
    }
    const { text, code, notices } = await agent.call(name, args);
    if (code) expect(text).toMatch(CODES);
    else succeeded.add(name);
    if (code === "EDITOR_ERROR") expect(text).not.toMatch(OUR_FAULT);
    expect(notices).not.toContain("asked a question");
    expect(await nvim.mode()).toEqual({ mode: "n", blocking: false });
    expect(await nvim.messages()).not.toMatch(OUR_FAULT);
  });
  await fc.assert(property, { numRuns: RUNS * BUILT_IN.size, seed: SEED, endOnFailure: true });

  expect((await nvim.status()).pid).toBe(pid);
  expect(readdirSync(project.path("../outside"))).toEqual(["a.txt"]);
  expect(project.read("../outside/a.txt") + project.read(".env")).toBe("line 1\nKEY=1\n");
  expect(readdirSync(project.project)).not.toContain("ran");
  expect([...succeeded]).toEqual(
    expect.arrayContaining([
      "get_buffer",
      "open_file",
      "edit_text",
      "save_buffer",
      "search",
      "find_locations",
      "format_buffer",
    ]),
  );
});
