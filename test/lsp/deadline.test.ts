// A call whose steps are each in time can still use up the time of the whole call.
import { expect, test } from "vitest";
import { EDIT, startEditor } from "../support/editor.ts";
import { LONG, scripted, started, whileHeld } from "../support/lsp.ts";

const RENAME = { line: 1, symbol: "one", new_name: "new" };
const RENAMED = '{ changes: { [server.uri("a.txt")]: [{ range: server.range(0, 0, 3), newText: "new" }] } }';

/** `leave(ms)` sets the time that the newest call has left, so that no test has to use up a minute. */
async function start(handlers: string) {
  const server = scripted(`return {
    capabilities: { renameProvider: true, codeActionProvider: true,
      executeCommandProvider: { commands: ["gopls.apply_fix"] },
      diagnosticProvider: { interFileDependencies: false, workspaceDiagnostics: false } },
    "textDocument/rename": () => (${RENAMED}),
    "textDocument/diagnostic": () => ({ kind: "full", items: [] }),
    ${handlers} }`);
  const files = { "a.txt": "one\n" };
  const editor = await startEditor({ files, open: ["a.txt"], init: started(server), options: EDIT });
  await editor.nvim.lua(`
    local rpc = require("mcp_server.rpc")
    local dispatch = rpc.dispatch
    function rpc.dispatch(request)
      _G.newest = request
      return dispatch(request)
    end`);
  const leave = (ms: number) => editor.nvim.lua(`_G.newest.expires = require("mcp_server.call").now() + ${ms}`);
  return { ...editor, leave };
}

const SLOW_RENAME = `async "textDocument/rename"() { await server.hold(); return ${RENAMED} },`;

test("time that runs out before the change says that nothing was changed", async () => {
  const { agent, nvim, leave } = await start(SLOW_RENAME);
  const answer = agent.fails("TIMEOUT", "rename_symbol", RENAME);
  await whileHeld(nvim, () => leave(-1));
  expect(await answer).toContain("Nothing was changed");
  expect(await nvim.lines()).toEqual(["one"]);
});

test("time that runs out after the change still reports the change", async () => {
  const { agent, nvim, leave } = await start(`async "textDocument/diagnostic"({ textDocument: { uri } }) {
    if (server.documents[uri].text.includes("new")) await server.hold();
    return { kind: "full", items: [] };
  }`);
  const answer = agent.ok("rename_symbol", { ...RENAME, ...LONG });
  await whileHeld(nvim, () => leave(-1));
  expect(await answer).toMatch(/Change 1: not saved[\s\S]*Diagnostics pending/);
  expect(await nvim.lines()).toEqual(["new"]);
});

test("time that runs out between an action's edit and its command names the change", async () => {
  const { agent, nvim, leave } = await start(`
    "textDocument/codeAction": () =>
      [{ title: "Fix", edit: ${RENAMED}, command: { title: "", command: "gopls.apply_fix" } }],
    "workspace/executeCommand": () => server.hold(),`);
  const answer = agent.fails("TIMEOUT", "apply_code_action", { line: 1, title: "Fix", wait_ms: 0 });
  await whileHeld(nvim, () => leave(-1));
  expect(await answer).toContain("Change 1 was made");
  expect(await nvim.lines()).toEqual(["new"]);
});

test("the wait for diagnostics leaves time to make the change", async () => {
  const { agent, nvim, leave } = await start(`${SLOW_RENAME} "textDocument/diagnostic": () => server.never(),`);
  await nvim.lua(`
    local transaction = require("mcp_server.editor.transaction")
    local run = transaction.run
    function transaction.run(call, ...)
      _G.left = call.expires - call.now()
      return run(call, ...)
    end`);
  const answer = agent.ok("rename_symbol", { ...RENAME, ...LONG });
  await whileHeld(nvim, () => leave(10_000));
  expect(await answer).toMatch(/Change 1: not saved[\s\S]*Diagnostics pending/);
  expect(await nvim.lua("return _G.left")).toBeGreaterThan(2000);
});

test.each([
  ["rename_symbol", RENAME],
  ["get_buffer", {}],
])("%s has time for the 40 s that a starting server may take", async (tool, args) => {
  const { agent, nvim } = await start("");
  await agent.ok(tool, args);
  expect(await nvim.lua("return _G.newest.expires - _G.newest.deadline")).toBeGreaterThan(40_000);
});
