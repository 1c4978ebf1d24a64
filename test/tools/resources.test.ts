import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import type { Agent } from "../support/agent.ts";
import { startEditor } from "../support/editor.ts";

const files = { "a.txt": "one\ntwo\n", "src/b.txt": "bee\n", ".env": "SECRET=1\n" };

async function read(agent: Agent, name: string): Promise<string> {
  const { contents } = await agent.client.readResource({ uri: `nvim://${name}` });
  return contents.map((content) => content.text).join("\n");
}

const listed = async (agent: Agent) => (await agent.client.listResources()).resources;

test("resources give what the tools give", async () => {
  const { nvim, agent } = await startEditor({ files, open: ["src/b.txt", "a.txt"] });
  await nvim.type("xV<Esc>");
  await nvim.command("call setqflist([{'bufnr': 1, 'lnum': 1, 'text': 'look'}])");
  await nvim.lua(
    `vim.diagnostic.set(vim.api.nvim_create_namespace("lint"), 0, { { lnum = 0, col = 0, message = "odd" } })`,
  );
  expect((await listed(agent)).map(({ uri, name }) => `${uri} ${name}`)).toEqual([
    "nvim://buffer/current Current buffer",
    "nvim://selection Selection",
    "nvim://diagnostics Diagnostics",
    "nvim://quickfix Quickfix list",
    "nvim://buffer/1 src/b.txt",
    "nvim://buffer/2 a.txt",
  ]);
  expect(await read(agent, "buffer/current")).toContain("1: ne\n2: two");
  expect(await read(agent, "buffer/1")).toBe(await agent.ok("get_buffer", { buffer_id: 1 }));
  expect(JSON.parse(await read(agent, "selection")).last.text).toBe("ne");
  expect(JSON.parse(await read(agent, "quickfix")).entries[0].text).toBe("look");
  for (const name of ["buffer/99", "nothing"]) await expect(read(agent, name)).rejects.toMatchObject({ code: -32002 });
  await nvim.lua("for n = 1, 700 do vim.cmd.badd('file' .. n) end");
  expect(await listed(agent)).toHaveLength(706);
  expect(await read(agent, "diagnostics")).toContain("odd");
});

test.each([".env", "link.txt", "out/c.txt", "../outside/c.txt"])("resources give no text of %s", async (file) => {
  const { nvim, agent, project } = await startEditor({
    files: { ...files, "../outside/c.txt": "SECRET\n" },
    options: { roots: ["."] },
  });
  symlinkSync(".env", project.path("link.txt"));
  symlinkSync("../outside", project.path("out"));
  await nvim.open(file);
  await nvim.type("V<Esc>");
  await nvim.command("vimgrep /SECRET/j %");
  await nvim.lua(
    `vim.diagnostic.set(vim.api.nvim_create_namespace("lint"), 0, { { lnum = 0, col = 0, message = "SECRET" } })`,
  );
  for (const name of ["buffer/current", "buffer/1", "selection"]) {
    await expect(read(agent, name)).rejects.toThrow("PATH_NOT_ALLOWED");
  }
  expect(JSON.parse(await read(agent, "quickfix")).entries[0].text).toContain("withheld");
  expect(await read(agent, "diagnostics")).not.toContain("SECRET");
});

test("a resource goes with its tool's group", async () => {
  const { nvim, agent } = await startEditor({ files, open: ["a.txt"] });
  expect(await listed(agent)).toHaveLength(5);
  await nvim.set("tools", ["context"]);
  await expect.poll(() => listed(agent)).toEqual([]);
  await expect(read(agent, "quickfix")).rejects.toThrow("PERMISSION_DENIED");
});
