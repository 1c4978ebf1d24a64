// What the plugin has put into the editor is gone after :McpServerStop.
import { expect, test } from "vitest";
import type { Agent } from "../support/agent.ts";
import { startCommand } from "../support/command.ts";
import { ALL, connect, startNeovim } from "../support/editor.ts";
import type { Neovim } from "../support/neovim.ts";

const files = { "a.txt": "one\ntwo\n", "b.txt": "bee\n", "c.txt": "sea\n" };
const start = () => startNeovim({ files, open: ["a.txt"], options: ALL, livedIn: true });

const TRACES = `
  local api, found = vim.api, {}
  local function add(...) found[#found + 1] = table.concat({ ... }, " ") end
  local function is_ours(name) return tostring(name):lower():find("mcp_?server") ~= nil end
  for _, autocmd in ipairs(api.nvim_get_autocmds({})) do
    local source = type(autocmd.callback) == "function" and debug.getinfo(autocmd.callback, "S").source or ""
    if is_ours(source .. (autocmd.group_name or "")) then add("autocommand", autocmd.event, autocmd.group_name or source) end
  end
  for _, name in ipairs(vim.fn.getcompletion("Mcp", "function")) do add("function", name) end
  local function add_variables(scope, variables)
    for name in pairs(variables) do
      if is_ours(name) then add(scope, name) end
    end
  end
  add_variables("g:", vim.fn.eval("map(copy(g:), 0)"))
  for _, info in ipairs(vim.fn.getwininfo()) do add_variables("w:", info.variables) end
  for _, info in ipairs(vim.fn.gettabinfo()) do add_variables("t:", info.variables) end
  for _, info in ipairs(vim.fn.getbufinfo({ bufloaded = 1 })) do
    add("buffer", vim.fs.basename(info.name), tostring(vim.bo[info.bufnr].swapfile))
    add_variables("b:", info.variables)
    for name, namespace in pairs(api.nvim_get_namespaces()) do
      if is_ours(name) and #api.nvim_buf_get_extmarks(info.bufnr, namespace, 0, -1, {}) > 0 then add("extmarks", name) end
    end
  end
  -- Walking the handles crashes Neovim 0.10.
  local walk = vim.fn.has("nvim-0.11") == 1 and vim.uv.walk or function() end
  walk(function(handle)
    local kind = handle:get_type()
    if handle:is_active() and (kind == "timer" or kind:find("^fs_")) then add("handle", kind) end
  end)
  add("key listeners", vim.on_key(nil, nil))
  add("URL", vim.env.NVIM_MCP_URL or "")
  table.sort(found)
  return found`;

async function work(nvim: Neovim, agent: Agent) {
  await nvim.type("Vj<Esc>:split<CR>");
  await agent.ok("get_context");
  await agent.ok("get_buffer", { buffer_path: "b.txt" });
  await agent.ok("search", { pattern: "sea" });
  await agent.ok("edit_text", { old_text: "two", new_text: "2", save: true });
  await agent.ok("evaluate", { language: "vim", code: "args[0] + 1", args: [1] });
  await nvim.command("silent McpServerAccept!");
}

test("nothing stays of a server on a port", async () => {
  const nvim = await start();
  const before = await nvim.lua(TRACES);
  await work(nvim, await connect(await nvim.serve()));
  expect(await nvim.lua(TRACES)).not.toEqual(before);
  await nvim.command("McpServerStop");
  await expect.poll(() => nvim.lua(TRACES)).toEqual(before);
});

test("nothing stays of an attached command, which works again after a start", async () => {
  const nvim = await start();
  const before = await nvim.lua(TRACES);
  const { agent } = await startCommand(nvim.scratch, ["--socket", await nvim.eval("v:servername")]);
  await work(nvim, agent);
  await nvim.command("McpServerStop");
  await expect.poll(() => nvim.lua(TRACES)).toEqual(before);

  // What the user does meanwhile goes unseen, and must not be taken for a conflict or be overwritten.
  await nvim.type("ggOnew<Esc>:silent write<CR>Gotyped<Esc>");
  await nvim.serve();
  await agent.fails("STALE", "edit_buffer", { action: "delete", start_line: 1, end_line: 1 });
  expect(await agent.call("save_buffer")).toMatchObject({ code: undefined, notices: "" });
  expect(nvim.scratch.read("a.txt")).toBe("new\none\n2\ntyped\n");
});
