// A file that was loaded for an agent must look, once the user sees it, as if they had opened it themselves.
import { once } from "node:events";
import { expect, test } from "vitest";
import { startEditor, startNeovim } from "../support/editor.ts";

const init = `vim.o.modeline = true
  vim.cmd("autocmd FileType markdown setlocal linebreak shiftwidth=7")`;
const files = { "a.md": "# a\n", plain: "x\nvim: nowrap\n", ".editorconfig": "[*]\nindent_size = 3\n" };

test.each(["the user", "open_file"])("it gets its window options when %s shows it", async (who) => {
  const { nvim, agent } = await startEditor({ files, init });
  const show = async (path: string) => {
    await agent.ok("get_buffer", { buffer_path: path });
    await (who === "open_file" ? agent.ok("open_file", { path }) : nvim.open(path));
  };
  await show("a.md");
  expect(await nvim.eval("[&linebreak, &shiftwidth, &modified, v:errmsg]")).toEqual([1, 3, 0, ""]);
  await show("plain");
  expect(await nvim.eval("[&wrap, &linebreak]")).toEqual([0, 0]);
});

test("the user hears of a swap file that a crash left", async () => {
  const { nvim, agent, project } = await startEditor({ files });
  const crashed = await startNeovim({ scratch: project, open: ["plain"] });
  await crashed.type("iprecious<Esc>");
  await crashed.command("preserve");
  crashed.process.kill("SIGKILL");
  await once(crashed.process, "exit");
  await agent.ok("open_file", { path: "a.md" });
  await agent.ok("open_file", { path: "plain" });
  await expect.poll(() => nvim.messages()).toMatch(/plain has a swap file.*:recover/);
  expect(await nvim.messages()).not.toContain("a.md has");
  expect((await nvim.mode()).blocking).toBe(false);
});
