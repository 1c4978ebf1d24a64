// @needs vtsls rust-analyzer
import { expect, test } from "vitest";
import { EDIT, startEditor } from "../../support/editor.ts";
import { started } from "../../support/lsp.ts";
import { SUBJECTS } from "./table.ts";

test("vtsls extracts and organises imports with the edit permission alone", async () => {
  const { servers, files } = SUBJECTS.vtsls;
  const source = 'import { greet } from "./lib";\nexport const sum = [\n  1 + 2\n];\n';
  const { agent, nvim } = await startEditor({
    files: { ...files, "app.ts": source },
    open: ["app.ts"],
    init: started(...servers),
    options: EDIT,
  });
  const apply = (args: object) => agent.retrying("TIMEOUT", "apply_code_action", { ...args, wait_ms: 0 }, 80_000);
  expect((await apply({ title: "Extract to constant in enclosing", line: 3 })).text).toMatch(/^Applied/);
  expect((await apply({ title: "Organize Imports", line: 1 })).text).toMatch(/^Applied/);
  expect((await nvim.lines()).join("\n")).toMatch(/^const newLocal = 1 \+ 2;\nexport const sum = \[\n {2}newLocal/);
});

test("in Rust, a type's name is the type, and its impl block has a name of its own", async () => {
  const { servers, files, env } = SUBJECTS["rust-analyzer"];
  const source =
    "pub struct Point;\nimpl Point {\n    pub fn new() {}\n}\nimpl Clone for Point {\n    fn clone(&self) -> Self { Point }\n}\n";
  const { agent } = await startEditor({
    files: { ...files, "src/lib.rs": source },
    open: ["src/lib.rs"],
    env,
    init: started(...servers),
  });
  const lines = async (symbol: string) =>
    (await agent.retrying("TIMEOUT", "get_buffer", { symbol }, 150_000)).text.match(/^\d+(?=:)/gm)?.join();
  expect([await lines("Point"), await lines("impl Point"), await lines("Point.clone")]).toEqual(["1", "2,3,4", "6"]);
}, 200_000);
