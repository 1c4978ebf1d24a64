import { readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { SAVE, startEditor } from "../support/editor.ts";

const modeOf = (path: string) => (statSync(path).mode & 0o777).toString(8);

test("only the user can read the copy of a file that a reject removes, whatever the umask", async () => {
  const { nvim, agent, project } = await startEditor({
    options: SAVE,
    wrapper: ["sh", "-c", 'umask 0; exec "$@"', "sh"],
  });
  async function rejectNewFile(path: string): Promise<string> {
    await agent.ok("manage_file", { action: "create", path, content: "private\n", save: true });
    const copy = await nvim.lua<string>(`
      local selection = require("mcp_server.review.select").all()
      return require("mcp_server.edit.reject").reject(selection, {}).copies[1]`);
    expect([readFileSync(copy, "utf8"), modeOf(copy), modeOf(dirname(copy))]).toEqual(["private\n", "600", "700"]);
    return copy;
  }
  const stored = join(project.home, ".local/state/nvim/mcp-server/review");
  expect([dirname(await rejectNewFile("a")), modeOf(stored)]).toEqual([join(stored, "removed"), "700"]);

  await nvim.set("history_days", 0);
  expect(dirname(await rejectNewFile("b"))).toBe(dirname(await nvim.eval("tempname()")));
});
