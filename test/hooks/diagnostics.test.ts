// What goes to the model after a write of its own.
import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { hookSender } from "../support/hooks.ts";
import { LONG, started, TSCONFIG, TYPESCRIPT } from "../support/lsp.ts";
import { startHooked } from "../support/turns.ts";

const files = {
  "tsconfig.json": TSCONFIG,
  "lib.ts": "export const one = 1;\nexport const old: string = 0;\n",
  "main.ts": 'import { one } from "./lib";\nexport const two: number = one;\n',
  "secret.ts": "export const key: string = 'k';\n",
};

test("an edit hears what it broke and fixed, and a command the errors of the files that it changed", async () => {
  const options = { deny: ["secret.ts"] };
  const { nvim, agent, project } = await startEditor({ files, options, open: ["main.ts"], init: started(TYPESCRIPT) });
  await agent.ok("get_diagnostics", LONG);
  const hooks = hookSender(project);
  await hooks.prompt();

  const broken = await hooks.edit("lib.ts", "one = 1", 'one = "1"');
  expect(broken).toContain("complete: 1 new, 0 fixed\nmain.ts:2:14: error: Type 'string' is not assignable");
  expect(await hooks.edit("lib.ts", 'one = "1"', "one = 1")).toContain("complete: 0 new, 1 fixed");
  expect(await hooks.edit("lib.ts", "one = 1", "one = 2")).toBe("");
  expect(await hooks.write("new.ts", "export const x = missing;\n")).toContain("new.ts:1:18: error: Cannot find name");
  expect(await hooks.edit("secret.ts", "'k'", "0")).toBe("");

  expect(await hooks.shell("ls")).toBe("");
  expect(await hooks.shell("sed -i.ts s/two:/two:[]/ main.ts && rm main.ts.ts")).toMatch(/may be older:\nmain.ts:2:/);
  await hooks.shell("echo 'export {};' > main.ts");

  // While the agent waits for the user's permission, they type in another file.
  const input = { file_path: project.path("lib.ts"), old_string: "2", new_string: "3" };
  const heard = await hooks.use("Edit", input, async () => {
    await nvim.type("ohalfTyped<Esc>");
    project.write({ "lib.ts": project.read("lib.ts").replace("2", "3") });
  });
  expect(heard).toBe("");
  expect(await nvim.lines()).toEqual(["export {};", "halfTyped"]);
});

test("an edit of closed files is recorded, and does not wait for a user who has paused in an operator", async () => {
  const texts = (text: string) => Object.fromEntries(["b", "c", "d", "e"].map((name) => [name, `${text}\n`]));
  const init = "require('vim.lsp')";
  const { nvim, project, news } = await startHooked({ files: { a: "a\n", ...texts("old") }, open: ["a"], init });
  const codex = hookSender(project, { agent: "codex" });
  await codex.prompt();
  await codex.shell("true");
  await nvim.type("d");
  const updates = Object.keys(texts("")).map((name) => `*** Update File: ${name}\n@@\n-old\n+new\n`);
  const command = `*** Begin Patch\n${updates.join("")}*** End Patch`;
  await codex.use("apply_patch", { command }, () => project.write(texts("new")));
  await nvim.type("<Esc>");
  await codex.stop();
  expect(await news()).toEqual(["codex apply_patch b c d e"]);
});
