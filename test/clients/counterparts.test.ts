// @heavy
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startCommand } from "../support/command.ts";
import { makeScratch } from "../support/editor.ts";
import { started, TSCONFIG, TYPESCRIPT } from "../support/lsp.ts";
import { ROOT } from "../support/neovim.ts";

/** As lazy.nvim does: VeryLazy is scheduled from UIEnter, and only then are the servers set up. */
const init = `
  local on = vim.api.nvim_create_autocmd
  on("UIEnter", { callback = vim.schedule_wrap(function() vim.cmd("doautocmd User VeryLazy") end) })
  on("User", { pattern = "VeryLazy", callback = function() ${started(TYPESCRIPT)} end })`;

function makeProject() {
  return makeScratch({
    "../home/.config/nvim/init.lua": init,
    "tsconfig.json": TSCONFIG,
    "lib.ts": "export function twice(n: number) {\n    return n*2;\n}\nexport const other = 1;\n",
    "main.ts": 'import { twice } from "./lib";\nexport const four = twice(2);\n',
  });
}

/** The tools in the last column of the manual's table. */
function counterparts(): string[] {
  const rows = readFileSync(join(ROOT, "doc/migrating.md"), "utf8").match(/^\|.*`nvim_.*$/gm);
  return [
    ...new Set(
      rows.map(
        (row) =>
          row
            .split("|")
            .at(-2)
            .match(/`(\w+)`/)[1],
      ),
    ),
  ].sort();
}

test("each counterpart in the manual works, embedded, with a server that a lazy config starts", async () => {
  const project = makeProject();
  const { agent } = await startCommand(project, [
    "--allow-edit",
    "--allow-save",
    "--allow-exec",
    "--diag-wait-ms",
    "40000",
  ]);
  const called = new Set<string>();
  async function check(name: string, args: object, expected: string | RegExp) {
    called.add(name);
    const text = await agent.ok(name, args);
    expect(text, name).toMatch(expected);
    return text;
  }
  const main = { buffer_path: "main.ts" };
  const twice = { ...main, line: 2, symbol: "twice" };

  await check("get_diagnostics", main, '{"status":"complete","diagnostics":[]}');
  await check("open_file", { path: "main.ts", split: "vertical" }, "Opened");
  await check("get_context", {}, "ts_ls");
  await check("list_buffers", {}, "main.ts");
  await check("get_buffer", { ...main, start_line: 2 }, "2: export const four");
  await check("get_hover", twice, "twice(n: number): number");
  await check("find_locations", { ...twice, kind: "definition" }, /lib\.ts","line":1/);
  await check("find_locations", { ...twice, kind: "references" }, /main\.ts","line":2/);
  await check("get_symbols", main, '"four"');
  await check("get_symbols", { query: "other" }, "lib.ts");
  await check("preview_rename", { ...twice, new_name: "double" }, "+export const four = double(2);");
  await check("rename_symbol", { buffer_path: "lib.ts", symbol: "twice", new_name: "double" }, "in 2 files");
  await check("format_buffer", { buffer_path: "lib.ts" }, "Formatted with");
  expect(project.read("lib.ts")).toMatch(/double.*n \* 2/s);

  await check("edit_text", { ...main, old_text: "(2)", new_text: "(other)" }, "Diagnostics complete: 1 new");
  const other = { ...main, line: 2, symbol: "other" };
  await check("list_code_actions", other, "Update import");
  await check("apply_code_action", { ...other, title: "Update import" }, "1 fixed");
  await check(
    "edit_buffer",
    { ...main, action: "insert", start_line: 0, new_lines: ["// top"], save: false },
    "not saved",
  );
  await check("save_buffer", { ...main, autocmds: false }, "Saved");
  expect(project.read("main.ts")).toMatch(/^\/\/ top\nimport { double, other }/);

  await check("execute_command", { command: "echo 6 * 7" }, "42");
  await check("evaluate", { code: "return select(1, ...) + 1", args: [41] }, "42");
  await check("evaluate", { code: "6 * 7", language: "vim" }, "42");
  await check("run_in_terminal", { command: "echo $((6 * 7))" }, "42");
  const { terminal } = JSON.parse(await check("run_in_terminal", { wait_ms: 0 }, '"running":true'));
  await check("send_to_terminal", { terminal, text: "echo $((6 * 7))", wait_for: "42", wait_ms: 20_000 }, "42");
  await check("read_terminal", { terminal }, "42");
  expect([...called].sort()).toEqual(counterparts());
});

test("--diag-wait-ms and --lsp-wait-ms set the default waits", async () => {
  const { agent } = await startCommand(makeProject(), ["--allow-edit", "--diag-wait-ms", "0", "--lsp-wait-ms", "1"]);
  const main = { buffer_path: "main.ts" };
  await agent.fails("TIMEOUT", "get_hover", { ...main, line: 2, symbol: "twice" });
  expect(await agent.ok("edit_text", { ...main, old_text: "(2)", new_text: "(x)" })).not.toContain("Diagnostics");
  expect((await agent.json("get_diagnostics", { ...main, wait_ms: 40_000 })).diagnostics).toHaveLength(1);
});

test("embedded, nvim-lspconfig is loaded though lazy.nvim waits for one of its commands", async () => {
  const project = makeProject();
  // No registry ships lazy.nvim, so this has the two functions of it that are used.
  const lazy = `package.loaded.lazy = {
    plugins = function() return { { name = "nvim-lspconfig" } } end,
    load = function() ${started(TYPESCRIPT)} end }`;
  project.write({ "../home/.config/nvim/init.lua": lazy });
  const { agent } = await startCommand(project, []);
  expect((await agent.json("get_diagnostics", { paths: ["main.ts"], wait_ms: 50_000 })).status).toBe("complete");
});
