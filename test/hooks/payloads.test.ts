// The tools that the tests with real agents do not call, as each agent reports them.
import { expect, test } from "vitest";
import { readHook } from "../../ts/agents/hooks/event.ts";
import { AGENTS } from "../../ts/agents/index.ts";

function before(name: keyof typeof AGENTS, tool_name: string, tool_input: object) {
  const agent = AGENTS[name];
  const [hook_event_name] = Object.entries(agent.events).find(([, event]) => event === "before");
  return readHook(agent, { hook_event_name, cwd: "/p", tool_name, tool_input })?.event;
}

const PATCH = `*** Begin Patch
*** Add File: new.ts
+*** Delete File: only text
*** Update File: sub/a b.ts
@@ function one
 same

-old
+new
@@
+appended
*** End of File
*** Update File: from.ts
*** Move to: /q/to.ts
@@
-x
+y
*** Delete File: ../gone.ts
*** End Patch`;

test.each([PATCH, PATCH.replaceAll("\n", "\r\n")])("a patch names its files and the text that it replaces", (patch) => {
  const expected = {
    paths: ["/p/new.ts", "/p/sub/a b.ts", "/p/from.ts", "/q/to.ts", "/gone.ts"],
    edits: [
      { path: "/p/new.ts" },
      { path: "/p/sub/a b.ts", old_text: "same\n\nold", new_text: "same\n\nnew" },
      { path: "/p/from.ts" },
      { path: "/q/to.ts" },
      { path: "/gone.ts" },
    ],
  };
  expect(before("codex", "apply_patch", { command: patch })).toMatchObject(expected);
  expect(before("opencode", "apply_patch", { patchText: patch })).toMatchObject(expected);
});

test("a write replaces its whole file, and a read starts nothing", () => {
  const writes = [
    before("claude", "Write", { file_path: "/p/a", content: "" }),
    before("claude", "NotebookEdit", { notebook_path: "/p/a" }),
    before("claude", "Edit", { file_path: "/p/a", old_string: "", new_string: "created" }),
    before("gemini", "write_file", { file_path: "a", content: "" }),
    before("opencode", "write", { filePath: "./a", content: "" }),
  ];
  for (const write of writes) expect(write.edits).toEqual([{ path: "/p/a" }]);
  expect(before("claude", "Read", { file_path: "/p/a" })).toBeUndefined();
});
