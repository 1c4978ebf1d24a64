// @needs conformance
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";

// The suite's other scenarios need its own example tools, prompts and resources.
const GENERIC = ["server-initialize", "ping", "tools-list", "resources-list", "dns-rebinding-protection"];

test.each(GENERIC)("the conformance scenario %s passes", async (scenario) => {
  const { url, project } = await startEditor();
  const flags = ["server", "--url", url, "--scenario", scenario];
  const { stdout } = await promisify(execFile)("conformance", flags, { cwd: project.project, env: project.env });
  expect(stdout).toMatch(/Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings/);
});
