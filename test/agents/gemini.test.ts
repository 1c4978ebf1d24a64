// @needs gemini
// The real Gemini CLI as a client of our server, set up with what :McpServerConfig shows.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { EDIT, startNeovim } from "../support/editor.ts";
import { geminiSettings, startModelApi, type Turn } from "../support/gemini.ts";

const TOKEN = "s3cret-token";

test.each([
  { way: "HTTP", field: "httpUrl", options: {} },
  { way: "HTTP with a token", field: "httpUrl", options: { token: TOKEN } },
  { way: "stdio", field: "command", options: {} },
])("over $way, it reads and edits an unsaved buffer", async ({ field, options }) => {
  const api = await startModelApi();
  const nvim = await startNeovim({ files: { "a.txt": "saved\n" }, open: ["a.txt"], options: { ...EDIT, ...options } });
  const project = nvim.scratch;
  await nvim.serve();
  await nvim.type("ccunsaved<Esc>");
  await nvim.command("McpServerConfig gemini");
  const snippet = (await nvim.lines()).find((line) => line.includes(`"${field}"`));
  project.write({
    ...geminiSettings(JSON.parse(snippet)),
    "../home/.gemini/trustedFolders.json": JSON.stringify({ [project.project]: "TRUST_FOLDER" }),
  });

  const edit = { buffer_path: "a.txt", old_text: "unsaved", new_text: "edited" };
  const turns: Turn[] = [[["mcp_vim_get_buffer", {}]], [["mcp_vim_edit_text", edit]], "Done."];
  api.script = ({ results }) => turns[results.length];
  const running = promisify(execFile)("gemini", ["--approval-mode", "yolo", "-m", "flash", "-p", "Edit it."], {
    cwd: project.project,
    env: { ...project.env, ...api.env, NVIM_MCP_TOKEN: TOKEN, TMPDIR: project.root, GEMINI_CLI_NO_RELAUNCH: "true" },
  });
  onTestFinished(() => void running.child.kill());
  running.child.stdin.end();
  const { stdout, stderr } = await running;

  const { tools, results } = api.requests.at(-1);
  expect(tools, stderr).toEqual(expect.arrayContaining(["mcp_vim_get_buffer", "mcp_vim_apply_edits"]));
  expect(results).toEqual([
    { output: expect.stringContaining("1: unsaved") },
    { output: expect.stringContaining("Change 1: not saved") },
  ]);
  expect(stdout).toContain("Done.");
  expect(await nvim.lines("a.txt")).toEqual(["edited"]);
  expect(project.read("a.txt")).toBe("saved\n");
});
