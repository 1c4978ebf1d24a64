import { expect, test } from "vitest";
import { EDIT, startEditor } from "../support/editor.ts";

test("numbers, flags and arrays may come as strings, and null means absent", async () => {
  const { nvim, agent } = await startEditor({ files: { f: "a\nb\n" }, open: ["f"], options: EDIT });
  const args = { action: "replace", start_line: "2", end_line: null, new_lines: '["12", "true"]', save: "false" };
  await agent.ok("edit_buffer", args);
  await agent.ok("edit_text", { old_text: "12", new_text: "half a pair: \ud83d" });
  expect(await nvim.lines()).toEqual(["a", "half a pair: \uFFFD", "true"]);
});

test("a wrong argument or tool gets an error that says what is right", async () => {
  const { agent } = await startEditor();
  expect(await agent.fails("INVALID_ARGUMENT", "set_cursor", { row: 1 })).toContain("Known: line, column");
  expect(await agent.fails("INVALID_ARGUMENT", "set_cursor", {})).toContain("line is required");
  expect(await agent.fails("INVALID_ARGUMENT", "open_file", { path: "f", split: "up" })).toContain("vertical");
  expect(await agent.fails("INVALID_ARGUMENT", "set_quickfix_list", { entries: [{ file: "f" }] })).toContain(
    "entries[0]",
  );
  expect(await agent.fails("NOT_FOUND", "read_file")).toContain("get_buffer");
});

test("the default tool list is flat, annotated and within 16,500 bytes", async () => {
  const { agent } = await startEditor();
  const { tools } = await agent.client.listTools();
  expect(Buffer.byteLength(JSON.stringify({ tools }))).toBeLessThanOrEqual(16_500);
  expect(JSON.stringify(tools)).not.toMatch(/\$ref|\$schema|anyOf|oneOf|allOf|"type":\[/);
  for (const { name, annotations } of tools) {
    const reads = /^(get|list|find|preview|read)_|^search$/.test(name);
    expect(annotations?.readOnlyHint, name).toBe(reads);
  }
  expect(agent.client.getInstructions()).toMatch(/set_quickfix_list.*show_git_diff/);
});

test("the tools option unlists a group, while the server runs; permissions unlist nothing", async () => {
  const { nvim, agent } = await startEditor();
  const names = async () => (await agent.client.listTools()).tools.map((tool) => tool.name);
  expect(await names()).toEqual(expect.arrayContaining(["edit_text", "execute_command"]));
  await nvim.set("tools", ["core"]);
  await expect.poll(names).toHaveLength(17);
  expect(await agent.fails("PERMISSION_DENIED", "list_changes")).toContain("g:mcp_server_tools");
});
