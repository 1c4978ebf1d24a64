// @heavy
import { describe, expect, test } from "vitest";
import { EDIT, SAVE, startEditor } from "../support/editor.ts";
import { enabled, LONG, LUA, PROJECTS, SAMPLES, started } from "../support/lsp.ts";

describe.each(Object.entries(SAMPLES))("%s", (_, { server, path, files, good, bad }) => {
  test.each([
    ["vim.lsp.start", started, [path]],
    ["vim.lsp.enable, on a file that is not open", enabled, []],
  ])("an edit's result has what it broke and fixed, with %s", async (_, setUp, open) => {
    const { agent, project } = await startEditor({ files: files(3), open, init: setUp(server), options: EDIT });
    const edit = (old_text: string, new_text: string) =>
      agent.ok("edit_text", { buffer_path: path, old_text, new_text, ...LONG });
    const lines = project.read(path).split("\n");
    const [line, column] = [lines.length - 1, lines[lines.length - 2].indexOf("12345") + 1];

    const broken = await edit(good, bad("missing"));
    expect(broken).toContain(`Diagnostics complete: 1 new, 0 fixed\n${project.path(path)}:${line}:${column}: `);
    expect(broken).toMatch(/: (error|warn): .*missing.*\nChecked 1 loaded file, not the whole project.$/);
    expect(await agent.json("get_diagnostics", { buffer_path: path, ...LONG })).toMatchObject({
      status: "complete",
      diagnostics: [{ path: project.path(path), line, column, message: expect.stringContaining("missing") }],
    });

    const moved = { buffer_path: path, action: "insert", start_line: 0, new_lines: ["", ""], ...LONG };
    expect(await agent.ok("edit_buffer", moved)).toContain("Diagnostics complete: 0 new, 0 fixed");
    expect(await edit("missing", "absent")).toMatch(/Diagnostics complete: 1 new, 1 fixed\n.*absent/);
    expect(await edit(bad("absent"), good)).toContain("Diagnostics complete: 0 new, 1 fixed");
    expect(await agent.json("get_diagnostics", LONG)).toEqual({ status: "complete", diagnostics: [] });
    expect(await agent.ok("undo_change", LONG)).toMatch(/Diagnostics complete: 1 new, 0 fixed\n.*absent/);
  });
});

describe.each(Object.entries(PROJECTS))("other files, with %s", (_, { server, files, lib, app }) => {
  const start = () => startEditor({ files, open: [app], init: started(server), options: SAVE });
  const errors = { buffer_path: app, severity: "error", ...LONG };

  test("a change names the loaded file that it broke, unless the agent may not read it", async () => {
    const { agent, nvim, project } = await start();
    const broken = await agent.ok("edit_text", { buffer_path: lib, old_text: "greet", new_text: "hail", ...LONG });
    expect(broken).toContain(`Diagnostics complete: 1 new, 0 fixed\n${project.path(app)}:1:`);
    expect(broken).toContain("Checked 2 loaded files");
    expect(await agent.ok("undo_change", LONG)).toContain("Diagnostics complete: 0 new, 1 fixed");

    await nvim.set("deny", [app]);
    const hidden = await agent.ok("edit_text", { buffer_path: lib, old_text: "greet", new_text: "hail", ...LONG });
    expect(hidden).toContain("Checked 1 loaded file");
    expect(hidden).not.toContain(app);
    expect(await agent.ok("get_diagnostics", LONG)).not.toContain(app);
    await agent.fails("PATH_NOT_ALLOWED", "get_diagnostics", { paths: [lib, app] });

    await nvim.set("deny", [".env"]);
    await nvim.set("roots", [project.path(lib)]);
    expect(await agent.ok("get_diagnostics", LONG)).not.toContain(app);
    expect(await agent.ok("undo_change", LONG)).toMatch(/0 new, 0 fixed\nChecked 1 loaded file/);
  });

  test("a loaded file that the agent rewrote with its own tools counts as it is on disk", async () => {
    const { agent, project } = await start();
    expect(await agent.json("get_diagnostics", { paths: [lib, app], ...LONG })).toMatchObject({ status: "complete" });
    project.write({ [lib]: project.read(lib).replace("greet", "hail") });
    expect(await agent.json("get_diagnostics", errors)).toMatchObject({
      status: "complete",
      diagnostics: [{ line: 1, message: expect.stringContaining("greet") }],
    });
  });

  test("a file that goes or comes back is known at once", async () => {
    const { agent, nvim, project } = await start();
    // On a slow machine, the server finds the file gone before it is told so.
    await nvim.command("autocmd BufWipeout * lua vim.uv.sleep(500)");
    const content = project.read(lib);
    const missing = { status: "complete", diagnostics: [{ line: 1, message: expect.stringContaining("lib") }] };
    const clean = { status: "complete", diagnostics: [] };
    expect(await agent.json("get_diagnostics", errors)).toEqual(clean);
    expect(await agent.ok("manage_file", { action: "delete", path: lib, ...LONG })).toContain("complete: 1 new");
    expect(await agent.json("get_diagnostics", errors)).toMatchObject(missing);
    expect(await agent.ok("undo_change", LONG)).toContain("complete: 0 new, 1 fixed");
    expect(await agent.json("get_diagnostics", errors)).toEqual(clean);

    await agent.ok("manage_file", { action: "delete", path: lib, ...LONG });
    expect(await agent.ok("manage_file", { action: "create", path: lib, content, ...LONG })).toContain(
      "complete: 0 new",
    );
    await agent.ok("save_buffer", { buffer_path: lib });
    expect(await agent.json("get_diagnostics", errors)).toEqual(clean);
  });
});

test("lua-language-server checks a file again after another has changed", async () => {
  const files = { "lib.lua": "function Greet() end\n", "app.lua": "Greet()\n" };
  const { agent } = await startEditor({ files, open: ["lib.lua", "app.lua"], init: started(LUA), options: EDIT });
  expect(await agent.json("get_diagnostics", LONG)).toEqual({ status: "complete", diagnostics: [] });
  await agent.ok("edit_text", { buffer_path: "lib.lua", old_text: "Greet", new_text: "Hail", ...LONG });
  expect(await agent.json("get_diagnostics", { buffer_path: "app.lua", ...LONG })).toMatchObject({
    status: "complete",
    diagnostics: [{ code: "undefined-global", severity: "warn" }],
  });
  await agent.ok("undo_change", LONG);
  const unrelated = { buffer_path: "app.lua", old_text: "()", new_text: "() -- again", ...LONG };
  expect(await agent.ok("edit_text", unrelated)).toContain("complete: 0 new, 0 fixed");
});
