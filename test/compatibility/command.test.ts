import { basename } from "node:path";
import { expect, test } from "vitest";
import { MINIMAL, runCommand, spawnCommand, startCommand } from "../support/command.ts";
import { connect, makeScratch, numbered, startEditor } from "../support/editor.ts";
import { toolCall } from "../support/http.ts";
import { NVIM, until } from "../support/neovim.ts";
import { expectFacts } from "./snapshot.ts";

test.each(["flags", "variables"])("the released %s set up an embedded editor", async (form) => {
  const project = makeScratch({
    "sub/a.txt": numbered(5),
    "../home/.config/nvim/init.lua": "vim.g.configured = true",
  });
  const settings: [flag: string, variable: string, value?: string][] = [
    ["--mode", "NVIM_MCP_MODE", "embedded"],
    ["--cwd", "NVIM_MCP_CWD", project.path("sub")],
    ["--nvim", "NVIM_MCP_BIN", NVIM],
    ["--config-mode", "NVIM_MCP_CONFIG_MODE", "minimal"],
    ["--max-lines", "NVIM_MCP_MAX_LINES", "2"],
    ["--lsp-wait-ms", "NVIM_MCP_LSP_WAIT_MS", "50000"],
    ["--diag-wait-ms", "NVIM_MCP_DIAG_WAIT_MS", "0"],
    ["--allow-edit", "NVIM_MCP_ALLOW_EDIT"],
    ["--allow-save", "NVIM_MCP_ALLOW_SAVE"],
    ["--allow-exec", "NVIM_MCP_ALLOW_EXEC"],
    ["--allow-research", "NVIM_MCP_ALLOW_RESEARCH"],
    ["--debug", "NVIM_MCP_DEBUG"],
  ];
  const flags = settings.flatMap(([flag, , value]) => (value ? [flag, value] : [flag]));
  const variables = Object.fromEntries(settings.map(([, variable, value = "1"]) => [variable, value]));
  const command =
    form === "flags"
      ? spawnCommand(project, flags, { env: { NVIM_MCP_BIN: "absent" } })
      : spawnCommand(project, [], { env: variables });
  const call = async (name: string, args?: object): Promise<string> => {
    command.send(toolCall(name, args));
    const answer = async () => (await command.next()).result?.content[0].text;
    return until(answer);
  };
  const { cwd, permissions } = JSON.parse(await call("get_context"));
  const facts = [
    `the project is ${basename(cwd)}`,
    ...Object.entries(permissions).map(([name, value]) => `permission ${name}: ${value}`),
    `the user's config ran: ${await call("evaluate", { code: "vim.g.configured == true" })}`,
    `a read gives ${(await call("get_buffer", { buffer_path: "a.txt" })).match(/^\d+: /gm).length} lines`,
  ];
  await call("edit_text", { buffer_path: "a.txt", old_text: "line 1", new_text: "first" });
  facts.push(`an edit is saved: ${project.read("sub/a.txt").startsWith("first")}`);
  await expect.poll(command.stderr).toContain("get_context");
  expectFacts("embedded", facts);
});

test("the other released flags and variables work", async () => {
  const { nvim, project, url } = await startEditor({ options: { allow_execute: 1 } });
  const [socket, pid] = await nvim.eval<[string, number]>("[v:servername, getpid()]");
  const cwd = makeScratch().project;
  const facts: string[] = [];
  const attach = async (label: string, flags: string[], env = {}) => {
    const { agent } = await startCommand(project, flags, { env, cwd });
    const { code, text } = await agent.call("evaluate", { code: "vim.fn.getpid()" });
    facts.push(`${label}: ${code ?? (text === String(pid) ? "attached" : text)}`);
  };
  await attach("--mode attach --socket", ["--mode", "attach", "--socket", socket]);
  await attach("--mode auto --address", ["--mode", "auto", "--config-mode", "user", "--address", socket]);
  await attach("--no-exec", ["--socket", socket, "--no-exec"]);
  await attach("--tools core,lsp", ["--socket", socket, "--tools", "core,lsp"]);
  for (const variable of ["NVIM_MCP_SOCKET", "NVIM", "NVIM_LISTEN_ADDRESS"]) {
    await attach(`$${variable}`, [], { [variable]: socket });
  }

  for (const variable of ["NVIM_MCP_MODE", "NVIM_MCP_LSP_WAIT_MS", "NVIM_MCP_DIAG_WAIT_MS"]) {
    facts.push(`a wrong $${variable} exits with ${runCommand(project, [], { env: { [variable]: "?" } }).status}`);
  }
  const [folder, address, served] = runCommand(project, ["--list"]).stdout.trim().split("\t");
  facts.push(`--list has the columns: ${folder === project.project && address === socket && served === url}`);
  facts.push(`--version prints one: ${/^\d+\.\d+\.\d+/.test(runCommand(project, ["--version"]).stdout)}`);
  facts.push(
    ...runCommand(project, ["--help"])
      .stdout.match(/--[a-z-]+|\$NVIM\w*/g)
      .map((one) => `--help has ${one}`),
  );

  const http = spawnCommand(project, [...MINIMAL, "--port", "0"], { env: { NVIM_MCP_TOKEN: "word" } });
  const [own] = await until(() => `${http.lines} ${http.stderr()}`.match(/http:\S+\/mcp/));
  facts.push(`--port without $NVIM_MCP_TOKEN: ${(await fetch(own, { method: "POST", body: "{}" })).status}`);
  const agent = await connect(own, "tester", { authorization: "Bearer word" });
  facts.push(`--port with $NVIM_MCP_TOKEN: ${(await agent.call("get_cursor")).code ?? "ok"}`);
  expectFacts("command", facts);
});
