// @needs clangd
import { expect, test } from "vitest";
import { SAVE, startEditor } from "../support/editor.ts";
import { CLANGD, LONG, started } from "../support/lsp.ts";

test("clangd's answer follows the headers, and is pending while one is not saved", async () => {
  const files = { "lib.h": "int greet;\n", "other.h": "\n", "app.c": '#include "lib.h"\nint *used = &greet;\n' };
  const init = started(CLANGD);
  const { agent, nvim, project } = await startEditor({ files, open: ["app.c"], init, options: SAVE });
  const check = () => agent.json("get_diagnostics", { buffer_path: "app.c", ...LONG });
  const clean = { status: "complete", diagnostics: [] };
  const broken = { status: "complete", diagnostics: [{ message: expect.stringContaining("greet") }] };
  expect(await check()).toEqual(clean);
  await nvim.type("Ax<BS><Esc>");
  expect(await check()).toEqual(clean);
  expect(await agent.ok("edit_text", { old_text: "lib.h", new_text: "other.h", ...LONG })).toContain("complete: 1 new");
  expect(await agent.ok("undo_change", LONG)).toContain("complete: 0 new, 1 fixed");

  project.write({ "lib.h": "int hail;\n" });
  expect(await check()).toMatchObject(broken);
  await agent.ok("edit_text", { buffer_path: "lib.h", old_text: "hail", new_text: "greet", wait_ms: 0 });
  expect(await check()).toEqual({ status: "pending", diagnostics: [] });
  await agent.ok("save_buffer", { buffer_path: "lib.h" });
  expect(await check()).toEqual(clean);

  const edits = [
    { path: "lib.h", old_text: "greet", new_text: "hail" },
    { path: "app.c", old_text: "used", new_text: "kept" },
  ];
  expect(await agent.ok("apply_edits", { edits, save: true, ...LONG })).toMatch(/complete[\s\S]*app\.c:2:14/);
});
