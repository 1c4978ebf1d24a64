import { describe, expect, test } from "vitest";
import { EDIT, startEditor } from "../support/editor.ts";
import { enabled, SAMPLES, started } from "../support/lsp.ts";

const LONG = { wait_ms: 50_000 };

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
