// @needs gemini
import { relative } from "node:path";
import { test } from "vitest";
import { callThenSay, startResearch } from "../support/gemini.ts";
import { expectFacts, fields, resultFacts } from "./snapshot.ts";

test("every released research tool gives the fields that it gave", async () => {
  const { agent, api } = await startResearch({ files: { "a.ts": "export {};\n" } });
  const facts: string[] = [];
  const call = async (name: string, args: object) => facts.push(...resultFacts(name, await agent.call(name, args)));
  await call("health_check", { includeDiagnostics: true });
  await call("validate_paths", { paths: ["a.ts", "../outside"] });
  await call("deep_research", { prompt: "Why?", focus: "general", citationMode: "paths_only" });
  api.script = () => '[{"path":"a.ts","summary":"Empty."}]';
  await call("analyze_directory", { path: ".", depth: 1, maxFiles: 5 });
  const long = Array.from({ length: 8000 }, (_, index) => `${index}: ${index * 7919}`).join("\n");
  api.script = callThenSay([["read_file", { file_path: "a.ts" }]], long);
  const answer = await agent.json("quick_query", { prompt: "Why?", focus: "general", responseStyle: "detailed" });
  await call("fetch_chunk", { cacheKey: answer.chunks.cacheKey, chunkIndex: 2 });
  expectFacts("research", [...facts, ...fields("quick_query", answer)]);
});

test("the released variables of research are read", async () => {
  const { agent, project } = await startResearch({
    files: { "sub/a.ts": "" },
    env: {
      PROJECT_ROOT: "sub",
      GEMINI_RESEARCHER_GEMINI_COMMAND: "sh",
      GEMINI_RESEARCHER_GEMINI_ARGS_PREFIX: '["-c", "echo 9.8.7"]',
      GEMINI_RESEARCHER_ENFORCE_ADMIN_POLICY: "false",
    },
  });
  const { diagnostics } = await agent.json("health_check", { includeDiagnostics: true });
  expectFacts("research-variables", [
    `the root is ${relative(project.project, diagnostics.projectRoot)}`,
    `the version is ${diagnostics.geminiVersion}`,
    `the policy is enforced: ${diagnostics.readOnlyModeEnforced}`,
  ]);
});
