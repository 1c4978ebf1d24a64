import { cpSync } from "node:fs";
import { join } from "node:path";
import { enabled, LONG, TYPESCRIPT } from "../support/lsp.ts";
import { Neovim, ROOT, Scratch } from "../support/neovim.ts";
import { post, ratio, row } from "./measure.ts";

const [UTIL, ERRORS, PARSE] = ["util", "errors", "parse"].map((name) => `src/v4/core/${name}.ts`);
const at = (path: string, symbol: string) => ({ path, symbol, ...LONG });
const replace = (old_text: string, new_text: string) => ({ path: UTIL, old_text, new_text, ...LONG });

/** An agent finds its way, reads, makes three edits and shows the result. */
const SCRIPT: [tool: string, args: object][] = [
  ["get_context", {}],
  ["search", { pattern: "prettifyError" }],
  ["get_symbols", { path: ERRORS, ...LONG }],
  ["get_buffer", at(ERRORS, "prettifyError")],
  ["get_buffer", at(ERRORS, "toDotPath")],
  ["find_locations", { ...at(ERRORS, "toDotPath"), kind: "references" }],
  ["get_symbols", { path: PARSE, ...LONG }],
  ["get_buffer", { path: PARSE, start_line: 1, end_line: 100 }],
  ["search", { pattern: "finalizeIssue" }],
  ["get_symbols", { path: UTIL, ...LONG }],
  ["get_buffer", at(UTIL, "finalizeIssue")],
  ["find_locations", { ...at(UTIL, "finalizeIssue"), kind: "incoming_calls" }],
  ["get_hover", at(UTIL, "cleanRegex")],
  ["find_locations", { ...at(UTIL, "cleanRegex"), kind: "references" }],
  ["get_buffer", { path: UTIL, start_line: 260, end_line: 360 }],
  ["get_diagnostics", { path: UTIL, severity: "warn", ...LONG }],
  ["edit_text", replace("input === null || input === undefined;", "input == null;")],
  ["edit_text", replace("function cleanRegex(source: string): string", "function cleanRegex(source: string): number")],
  ["get_diagnostics", { path: UTIL, severity: "warn", ...LONG }],
  ["edit_text", replace("function cleanRegex(source: string): number", "function cleanRegex(source: string): string")],
  ["get_symbols", { query: "nullish", ...LONG }],
  ["find_locations", { ...at(UTIL, "nullish"), kind: "references" }],
  ["search", { pattern: "invalid_union", glob: "src/v4/core/*.ts" }],
  ["get_buffer", { path: ERRORS, start_line: 1, end_line: 80 }],
  ["find_locations", { ...at(UTIL, "joinValues"), kind: "definition" }],
  ["set_quickfix_list", { entries: [{ filename: UTIL, line: 318, text: "simplified" }] }],
  ["get_quickfix_list", {}],
  ["open_file", { path: UTIL, line: 318 }],
  ["list_buffers", {}],
  ["list_changes", {}],
];

/** The bytes of text that each call of the script returns, in an editor of its own. */
async function run(query: string): Promise<number[]> {
  const compilerOptions = { strict: true, noEmit: true, module: "nodenext", target: "es2020", types: [] };
  const scratch = new Scratch({ "tsconfig.json": JSON.stringify({ compilerOptions }) });
  const filter = (path: string) => !/\/(tests|benchmarks)$/.test(path);
  cpSync(join(ROOT, "node_modules/zod/src"), scratch.path("src"), { recursive: true, filter });
  const nvim = new Neovim({ scratch, init: enabled(TYPESCRIPT), options: { allow_edit: 1 }, ui: false });
  const url = (await (await nvim.ready()).serve()) + query;
  const sizes: number[] = [];
  for (const [name, args] of SCRIPT) {
    const request = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name, arguments: args } };
    const { result } = JSON.parse(await post(url, request, { "mcp-session-id": "bench~1" }));
    const text = result.content.map((block: { text: string }) => block.text).join("");
    if (result.isError) throw new Error(`${name} failed: ${text}`);
    sizes.push(Buffer.byteLength(text));
  }
  await nvim.quit();
  scratch.remove();
  return sizes;
}

/** What `--compact` saves in a fixed session on zod's source. */
export async function compact() {
  const [json, lines] = [await run(""), await run("?compact=1")];
  const sum = (sizes: number[], only?: string) =>
    sizes.filter((_, index) => !only || SCRIPT[index][0] === only).reduce((total, size) => total + size, 0);
  ratio(`${SCRIPT.length} calls with \`--compact\``, sum(lines), sum(json), "as JSON", 0.5, "bytes");
  for (const tool of ["get_symbols", "find_locations", "search", "get_buffer"]) {
    row(`Of these, \`${tool}\``, `${sum(lines, tool)} bytes`, `${sum(json, tool)} bytes, as JSON`);
  }
}
