// @heavy
// Breaks that reach a file which names nothing that the edit touched, and answers that only look empty.
import { expect, test } from "vitest";
import { SAVE, startEditor } from "../support/editor.ts";
import { LONG, PYRIGHT, scripted, started, TSCONFIG, TYPESCRIPT } from "../support/lsp.ts";

test("a field, a constructor or a re-export breaks its unloaded users, in either of two languages", async () => {
  const files = {
    "tsconfig.json": TSCONFIG,
    "options.ts": "export interface Options {\n  size?: number;\n}\nexport function onlyInTypeScript() {}\n",
    "uses-options.ts": 'import type { Options } from "./options";\nexport const options: Options = {};\n',
    "lib.ts": "export function greet() {}\n",
    "index.ts": 'export { greet } from "./lib";\nexport const kept = 1;\n',
    "uses-index.ts": 'import { greet } from "./index";\ngreet();\n',
    "pyrightconfig.json": '{"extends":"base.json"}',
    "base.json": "{}",
    "box.py": "class Box:\n    def __init__(self):\n        pass\n",
    "uses_box.py": "from box import Box\nBox()\n",
  };
  const { agent, nvim, project } = await startEditor({ files, init: started(PYRIGHT, TYPESCRIPT), options: SAVE });
  const edit = (buffer_path: string, old_text: string, new_text: string) =>
    agent.ok("edit_text", { buffer_path, old_text, new_text, save: true, ...LONG });
  expect(await edit("box.py", "(self)", "(self, size)")).toContain("uses_box.py");
  const found = await agent.retrying("TIMEOUT", "get_symbols", { query: "onlyInTypeScript" }, 80_000);
  expect(found.text).toContain("options.ts");
  const box = await nvim.eval("bufnr('/box.py')");
  const pyright = async () => (await agent.json("get_context")).language_servers[0];
  await expect.poll(pyright).toMatchObject({ buffers: expect.arrayContaining([box]), ready: true });
  expect(await edit("options.ts", "size?", "size")).toContain("uses-options.ts");
  expect(await edit("index.ts", 'export { greet } from "./lib";\n', "")).toContain("uses-index.ts");

  project.write({ "base.json": '{"reportMissingParameterType":"error"}' });
  expect(await agent.ok("get_diagnostics", { paths: ["box.py"], ...LONG })).toContain("annotation is missing");
  await nvim.command("silent checkhealth mcp_server");
  expect((await nvim.lines()).join("\n")).toContain("pyright: its diagnostics can be complete");
}, 200_000);

test("a failed search for users is named, and an indexing server's empty outline is no answer", async () => {
  const server = scripted(`return {
    capabilities: { diagnosticProvider: { interFileDependencies: true }, referencesProvider: true, documentSymbolProvider: true },
    "textDocument/diagnostic": () => ({ kind: "full", items: [] }),
    "textDocument/documentSymbol"({ textDocument: { uri } }) {
      if (uri.endsWith("a.txt")) return [{ name: "one", kind: 13, range: server.range(0, 0, 3), selectionRange: server.range(0, 0, 3) }];
      server.notify("$/progress", { token: 1, value: { kind: "begin", title: "Indexing" } });
      return [];
    },
    "textDocument/references"() { throw { code: -32603, message: "broken" } } }`);
  const files = { "a.txt": "one\n", "b.txt": "two\n" };
  const { agent } = await startEditor({ files, open: ["a.txt"], init: started(server), options: SAVE });
  const { notices } = await agent.call("edit_text", { old_text: "one", new_text: "two", ...LONG });
  expect(notices).toContain("not searched for uses of one");
  expect(await agent.fails("TIMEOUT", "get_symbols", { buffer_path: "b.txt" })).toContain("still indexing");
});
