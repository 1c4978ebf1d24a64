// Where the terminal reports no focus, typing tells which of two editors the user is in.
import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startCommand } from "../support/command.ts";
import { makeScratch, startEditor } from "../support/editor.ts";

test("picks the editor in which the user last began to type, which wrote no file for that", async () => {
  const scratch = makeScratch({ typed: "typed\n", newer: "newer\n" });
  const { nvim } = await startEditor({ scratch, open: ["typed"] });
  await startEditor({ scratch, open: ["newer"] });
  const entry = join(scratch.home, `.local/state/mcp-server.nvim/editors/${nvim.process.pid}.json`);
  const written = () => statSync(entry, { bigint: true }).ctimeNs;
  const before = written();
  await nvim.type("i<Esc>");
  const { agent } = await startCommand(scratch, []);
  expect(JSON.stringify(await agent.client.getPrompt({ name: "review" }))).toContain("no open notes");
  expect(await agent.ok("get_buffer")).toContain("1: typed");
  expect(written()).toBe(before);
});
