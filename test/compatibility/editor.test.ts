import { expect, test } from "vitest";
import { connect, EDIT, startEditor, startNeovim } from "../support/editor.ts";
import { until } from "../support/neovim.ts";
import { expectFacts, fields } from "./snapshot.ts";

const RECORD_EVENTS = `
  _G.events = {}
  vim.api.nvim_create_autocmd("User", { pattern = "McpServer*", callback = function(event)
    table.insert(events, { name = event.match, data = event.data })
  end })`;

test("the released commands, mappings, highlights, events and Lua functions work", async () => {
  const files = { "a.txt": "1\n\n2\n\n3\n\n4\n\n5\n\n6\n" };
  const nvim = await startNeovim({ files, open: ["a.txt"], init: RECORD_EVENTS, options: EDIT });
  const facts: string[] = [];
  const commands = await nvim.lua<Record<string, { nargs: string; bang: boolean; bar: boolean; range?: string }>>(
    "return vim.api.nvim_get_commands({})",
  );
  for (const [name, { nargs, bang, bar, range }] of Object.entries(commands)) {
    if (!name.startsWith("McpServer")) continue;
    const takes = { "no argument": "0?*".includes(nargs), "an argument": nargs !== "0", "!": bang, "|": bar, range };
    facts.push(...Object.keys(takes).flatMap((what) => (takes[what] ? [`:${name} takes ${what}`] : [])));
  }
  for (const mode of ["n", "x"]) {
    const keys = await nvim.eval<string[]>(`map(nvim_get_keymap('${mode}'), 'v:val.lhs')`);
    facts.push(...keys.filter((key) => key.includes("McpServer")).map((key) => `${key} is mapped in mode ${mode}`));
  }

  await nvim.lua(`
    local server = require("mcp_server")
    server.register_tool({
      name = "twice", description = "Doubles.", needs = "read",
      input_schema = { type = "object", properties = { n = { type = "integer" } } },
      run = function(args) return { n = args.n * 2 } end,
    })
    server.start(0)`);
  const url = await until(async () => (await nvim.status()).url);
  const agent = await connect(url);
  facts.push(...fields("status()", await nvim.status()));
  facts.push(`a registered tool answers ${await agent.ok("twice", { n: 2 })}`);
  facts.push(`$NVIM_MCP_URL is the URL: ${(await nvim.eval("$NVIM_MCP_URL")) === url}`);

  for (const digit of "123456") await agent.ok("edit_text", { old_text: digit, new_text: `${digit}!` });
  for (const keys of [
    ":McpServerReview\r",
    "gg\\<Plug>(McpServerAccept)",
    "gg\\<Plug>(McpServerNext)",
    "\\<Plug>(McpServerReject)",
    ":5McpServerAccept\r",
    ":McpServerUndo\r",
    "G\\<Plug>(McpServerPrevious)",
    ":McpServerReject\r",
    ":McpServerAccept!\r",
  ]) {
    await nvim.command(`silent execute "normal ${keys.replace("\r", "\\r")}"`);
    const state = [(await nvim.lines("a.txt")).join(""), `${(await nvim.status()).pending} pending`];
    facts.push(`${keys.trim().replace("\\", "")} leaves ${state.join(", ")}`);
  }
  const groups = await nvim.eval<string[]>("getcompletion('McpServer', 'highlight')");
  facts.push(...groups.map((group) => `${group} is a highlight group`));

  for (const client of ["opencode", "claude", "codex", "gemini"]) {
    await nvim.command(`silent McpServerConfig ${client}`);
    const text = (await nvim.lines()).join("\n");
    facts.push(
      `:McpServerConfig ${client} shows the URL and the command: ${text.includes(url) && /cli\.js/.test(text)}`,
    );
  }
  await nvim.command("silent McpServerLog");
  facts.push(`:McpServerLog shows a call: ${(await nvim.lines()).join().includes("twice")}`);
  facts.push(
    `:McpServerStatus shows the URL: ${(await nvim.eval<string>("execute('McpServerStatus')")).includes(url)}`,
  );

  await nvim.lua("require('mcp_server').stop()");
  await expect.poll(async () => (await nvim.status()).running).toBe(false);
  await nvim.serve();
  await nvim.command("silent McpServerStop");
  await expect.poll(async () => (await nvim.status()).running).toBe(false);
  for (const { name, data } of await nvim.lua<{ name: string; data?: object }[]>("return events")) {
    facts.push(`${name} fires`, ...fields(`${name}.data`, data ?? {}));
  }
  expectFacts("editor", facts);
});

const FLAGS = ["autostart", "allow_edit", "allow_save", "allow_execute", "allow_research", "autosave", "review"];
const VALUES: Record<string, unknown[]> = {
  ...Object.fromEntries(FLAGS.map((name) => [name, [0, 1, false, true]])),
  port: [0, 65535, "8765"],
  tools: ["core", ["core", "edit", "lsp", "context", "execute", "custom", "research"], []],
  roots: [".", ["."]],
  deny: ["*.pem", ["~/a", "!b"], []],
  token: ["word"],
  host: ["localhost"],
  node: ["node"],
};

test("the released options keep their defaults, and take the values that they took", async () => {
  const nvim = await startNeovim();
  const read = (name: string, value?: unknown) =>
    nvim.lua<{ value?: unknown; problem?: string }>(
      `local name, value = ...
      require("mcp_server").setup({ [name] = value })
      local read, problem = require("mcp_server.config").read(name)
      vim.g["mcp_server_" .. name] = nil
      return { name = name, value = read, problem = problem }`,
      ...(value === undefined ? [name] : [name, value]),
    );
  const facts: string[] = [];
  for (const [name, values] of Object.entries(VALUES)) {
    const { value: initial = "unset" } = await read(name);
    facts.push(...[initial].flat().map((one) => `${name} by default: ${one}`));
    for (const given of values) {
      const { value, problem } = await read(name, given);
      facts.push(`${name} reads ${JSON.stringify(given)} as ${problem ?? JSON.stringify(value)}`);
    }
  }
  expectFacts("options", facts);
});

test("the released routes, protocol revisions and resources answer", async () => {
  const { agent, nvim, project, url } = await startEditor({ files: { "a.txt": "one\n" }, open: ["a.txt"] });
  const facts: string[] = [];
  const post = (to: string, method: string, params: object, headers = {}) =>
    fetch(to, { method: "POST", headers, body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }) });
  for (const method of ["GET", "DELETE"]) facts.push(`${method} /mcp: ${(await fetch(url, { method })).status}`);
  for (const protocolVersion of ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]) {
    const hello = { protocolVersion, capabilities: {}, clientInfo: { name: "tester", version: "1" } };
    const { result } = await (await post(url, "initialize", hello)).json();
    facts.push(`POST /mcp speaks ${result.protocolVersion} as ${result.serverInfo.name}`);
  }
  for (const folder of ["project", "home"] as const) {
    const pinned = await connect(`${url}?cwd=${project[folder]}`);
    facts.push(`/mcp?cwd= with the ${folder} folder: ${(await pinned.call("get_cursor")).code ?? "ok"}`);
  }
  for (const { uriTemplate } of (await agent.client.listResourceTemplates()).resourceTemplates) {
    facts.push(`${uriTemplate} is a template`);
  }
  for (const { uri } of (await agent.client.listResources()).resources) {
    facts.push(...fields(uri, (await agent.client.readResource({ uri })).contents));
  }
  await nvim.set("token", "word");
  await expect.poll(async () => (await post(url, "ping", {})).status).toBe(401);
  facts.push(`POST /mcp with the token: ${(await post(url, "ping", {}, { authorization: "Bearer word" })).status}`);
  expectFacts("routes", facts);
});
