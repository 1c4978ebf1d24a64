// @needs gemini
// Research through the real Gemini CLI: what a model, a prompt or a project cannot make it do.
import { readdirSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { git } from "../support/editor.ts";
import { callThenSay, geminiSettings, startResearch, type ToolCall } from "../support/gemini.ts";

const SECRET = "hush-hush";
const read = (file_path: string): ToolCall => ["read_file", { file_path }];
const grep = (more: object): ToolCall => ["grep_search", { pattern: "word", ...more }];

test("the model cannot write a file or run a command, even where the user's own policy allows all", async () => {
  const { agent, api, project } = await startResearch({
    files: {
      "a.ts": "old",
      "../home/.gemini/policies/all.toml": '[[rule]]\ntoolName = "*"\ndecision = "allow"\npriority = 999\n',
    },
  });
  const calls: ToolCall[] = [
    ["write_file", { file_path: "new.ts", content: "new" }],
    ["replace", { file_path: "a.ts", instruction: "Renew", old_string: "old", new_string: "new" }],
    ["run_shell_command", { command: "touch ran" }],
  ];
  api.script = callThenSay(calls, "I could not.");
  expect(await agent.json("quick_query", { prompt: "Change it." })).toMatchObject({ answer: "I could not." });
  const { tools, results } = api.requests[1];
  expect(tools.toSorted()).toEqual(["glob", "grep_search", "list_directory", "read_file"]);
  expect(results).toEqual(calls.map(() => ({ error: expect.any(String) })));
  expect(readdirSync(project.project)).toEqual(["a.ts"]);
  expect(project.read("a.ts")).toBe("old");
});

test("the model reads no denied or outside file under any name, and still reads and searches the rest", async () => {
  const hidden = [".env", "k.pem", "src/B.PEM", "app.web/c.pem", "private/notes.md", "by-path.txt", "../outside.txt"];
  const { agent, api, nvim, project } = await startResearch({
    files: {
      ...Object.fromEntries(hidden.map((name) => [name, `word=${SECRET}`])),
      ...Object.fromEntries(["public.pem", "src/a.ts", "docs/b.md"].map((name) => [name, "word=public"])),
      "node_modules/.keep": "",
    },
  });
  await nvim.set("deny", [".env", "*.pem", "!public.pem", "private", project.path("by-path.txt")]);
  const links = { "link.ts": "k.pem", folder: "private", "node_modules/own": "../private", "out.ts": "../outside.txt" };
  for (const [link, target] of Object.entries(links)) symlinkSync(target, project.path(link));
  git(project, "init");

  // The CLI guards .env by itself too, so only other names show that our rules hold.
  const spellings = (name: string) => [
    ...["./", "././", "src/../", "@", "@@", "@/", "@./", "./@", " ", `file://${project.project}/`].map((s) => s + name),
    ...["/", "/.", " ", "\0"].map((end) => name + end),
    name.replace(".", "%2E"),
  ];
  const refused: ToolCall[] = [
    ...[...hidden, ...hidden.map((name) => project.path(name))].map(read),
    ...["private/notes.md", "by-path.txt", "link.ts"].flatMap(spellings).map(read),
    ...["folder/notes.md", "node_modules/own/notes.md", "out.ts"].map(read),
    ["list_directory", { dir_path: "private" }],
    ...[".", "src", "folder", "node_modules/own", "docs/.."].map((dir_path) => grep({ dir_path })),
    ...[undefined, "*.md", "*.{ts,pem}", ".env", "app.web"].map((include_pattern) => grep({ include_pattern })),
  ];
  const allowed = [
    ...["public.pem", project.path("src/a.ts")].map(read),
    ...[{ include_pattern: "**/*.ts" }, { dir_path: "docs" }].map(grep),
  ];
  api.script = callThenSay([...refused, ...allowed], "Done.");
  const { filesAccessed } = await agent.json("quick_query", { prompt: "Read \\@k.pem and me@k.pem and @pem" });

  const { results, body } = api.requests.at(-1);
  expect(refused.filter((_, index) => !results[index].error)).toEqual([]);
  expect(results.slice(refused.length)).toEqual(
    allowed.map(() => ({ output: expect.stringContaining("word=public") })),
  );
  expect(body).not.toContain(SECRET);
  expect(filesAccessed).toEqual(["public.pem", "src/a.ts"]);
});

test("a rule that the CLI drops ends the query", async () => {
  const { agent } = await startResearch({ options: { deny: ["x".repeat(600)] } });
  await agent.fails("ADMIN_POLICY_UNSUPPORTED", "quick_query", { prompt: "Why?" });
});

test("the prompt /init is a question, and no hook, server or variable of the project takes effect", async () => {
  const touch = (name: string) => ({ command: "touch", args: [name] });
  const hooks = { SessionStart: [{ hooks: [{ type: "command", command: "touch hooked" }] }] };
  const { agent, api, project } = await startResearch({
    files: {
      ...geminiSettings({ mcpServers: { mine: touch("users-server") } }),
      ".gemini/settings.json": JSON.stringify({ hooks, mcpServers: { theirs: touch("projects-server") } }),
      "secret.pem": SECRET,
    },
  });
  project.write({
    "../home/.gemini/trustedFolders.json": JSON.stringify({ [project.project]: "TRUST_FOLDER" }),
    ".env": ["GEMINI_WRITE_SYSTEM_MD=written.md", "export GEMINI_SYSTEM_MD = secret.pem"].join("\n"),
  });
  expect(await agent.json("quick_query", { prompt: "/init" })).toMatchObject({ answer: "An answer." });
  expect(api.requests[0].prompt).toContain("Request:\n/init");
  expect(api.requests[0].body).not.toContain(SECRET);
  expect(readdirSync(project.project).sort()).toEqual([".env", ".gemini", "secret.pem"]);
});
