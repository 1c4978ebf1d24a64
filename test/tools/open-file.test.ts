// @versions
import { expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { scripted, started } from "../support/lsp.ts";

test("open_file's notice gives the filetype, the line count and the language servers", async () => {
  const files = { "a.txt": "one\ntwo\nthree\n", plain: "one\n" };
  const { agent, project } = await startEditor({ files, init: started(scripted("return {}")) });
  expect(await agent.call("open_file", { path: "a.txt" })).toEqual({
    text: `Opened ${project.path("a.txt")}`,
    notices: "Filetype: text. Lines: 3. Language servers: scripted.",
  });
  const { notices } = await agent.call("open_file", { path: "plain" });
  expect(notices).toBe("Filetype: none. Lines: 1. Language servers: none.");
});
