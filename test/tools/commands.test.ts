// @lived-in
// @versions
import { describe, expect, test } from "vitest";
import { ALL, numbered, startEditor } from "../support/editor.ts";

const start = () => startEditor({ files: { "a.txt": numbered(3), "b.txt": "bee\n" }, open: ["a.txt"], options: ALL });
const IDLE = { mode: "n", blocking: false };

describe("execute_command", () => {
  test("returns output, errors and cut output, and leaves no prompt", async () => {
    const { nvim, agent } = await start();
    const run = (command: string) => agent.call("execute_command", { command });
    expect((await run("echo 'a' | echo 'b'")).text).toBe("Executed: echo 'a' | echo 'b'\na\nb");
    expect((await run("let g:x = 1\nlet g:x += 1")).code).toBeUndefined();
    expect(await nvim.eval("g:x")).toBe(2);
    expect((await run("bad!!")).text).toMatch(/^EDITOR_ERROR: E\d+: /);
    expect((await run("!echo out; false")).text).toMatch(/\nout\n.*shell returned 1/s);
    expect(await run("echo 'so far' | nope")).toMatchObject({ code: "EDITOR_ERROR", notices: "Printed: so far" });
    expect((await run("lua error('boom')")).text).toMatch(/^EDITOR_ERROR: .*boom/);
    expect(await nvim.mode()).toEqual(IDLE);
    for (const command of ["for i in range(10000) | echo i | endfor", "!seq 10000"]) {
      const { text, notices } = await run(command);
      expect(text.split("\n")).toHaveLength(2000);
      expect(notices).toContain("Cut");
      expect(await nvim.mode()).toEqual(IDLE);
    }
  });

  test.each([
    "call input('name? ')",
    "call confirm('sure?', \"&Yes\\n&No\")",
    "call getchar()",
    "lua vim.ui.input({ prompt = 'name? ' }, function() end)",
    "%s/line/x/c",
    "write",
  ])("cancels the question of %s", async (command) => {
    const { nvim, agent, project } = await start();
    await nvim.command("call setline(3, 'mine')");
    await agent.ok("get_cursor");
    project.write({ "a.txt": "theirs\n" });
    await nvim.lua("vim.uv.fs_utime(..., 1e9, 1e9)", project.path("a.txt"));
    expect((await agent.call("execute_command", { command })).notices).toContain("asked a question");
    expect(await nvim.mode()).toEqual(IDLE);
    await nvim.type("ggIy<Esc>");
    expect(await nvim.lines()).toEqual(["yline 1", "line 2", "mine"]);
    expect(project.read("a.txt")).toBe("theirs\n");
  });

  test("a menu gets no choice", async () => {
    const { nvim, agent } = await start();
    const command = "lua vim.ui.select({ 'a', 'b' }, {}, function(choice) vim.g.choice = choice or 'none' end)";
    await agent.call("execute_command", { command });
    expect(await nvim.mode()).toEqual(IDLE);
    expect(await nvim.eval("get(g:, 'choice', 'none')")).toBe("none");
  });

  test("a slow command is no question, and a user in insert mode stays there", async () => {
    const { nvim, agent } = await start();
    await nvim.type("Ia");
    for (const command of ["sleep 700m", "!sleep 0.7", "lua vim.wait(700)"]) {
      expect(await agent.call("execute_command", { command }), command).toMatchObject({ notices: "", code: undefined });
    }
    for (const command of ["call input('name? ')", "unsilent echo 'a' | unsilent echo 'b'"]) {
      await agent.call("execute_command", { command });
      expect(await nvim.mode()).toEqual({ mode: "i", blocking: false });
    }
    await nvim.type("b");
    expect((await nvim.lines())[0]).toBe("abline 1");
  });

  test("never replaces the terminal that the agent runs in", async () => {
    const { nvim, agent } = await start();
    await nvim.command("vsplit | terminal cat");
    await nvim.type("i");
    const state = async () => {
      const names = await nvim.eval<string[]>("map(getwininfo(), 'bufname(v:val.bufnr)')");
      const shown = names.map((name) => name.match(/^term:|[^/]*$/)?.[0]).sort();
      return [await nvim.eval("&buftype"), await nvim.eval("mode()"), shown];
    };
    await agent.ok("execute_command", { command: "edit b.txt" });
    expect(await state()).toEqual(["terminal", "t", ["b.txt", "term:"]]);
    expect(await agent.json("evaluate", { code: "vim.fn.getline(1)" })).toBe("bee");
    await nvim.command("only");
    await agent.ok("execute_command", { command: "echo 1" });
    expect(await state()).toEqual(["terminal", "t", ["term:"]]);
    await agent.ok("execute_command", { command: "edit a.txt" });
    expect(await state()).toEqual(["terminal", "t", ["a.txt", "term:"]]);
  });
});

test("get_messages gives the newest messages, without any permission", async () => {
  const { nvim, agent } = await startEditor();
  await nvim.command("echomsg 'hello'");
  expect(await agent.ok("get_messages")).toMatch(/hello$/);
  expect(await nvim.mode()).toEqual(IDLE);
});

describe("evaluate", () => {
  test("gives any value as JSON, and errors as errors", async () => {
    const { nvim, agent } = await start();
    const lua = (code: string, args?: unknown[]) => agent.json("evaluate", { code, args });
    const vim = (code: string, args?: unknown[]) => agent.json("evaluate", { code, args, language: "vim" });
    expect(await lua("1 + 1")).toBe(2);
    expect(await lua("local a, b, c = ...\nreturn a.x, b == nil, c, nil", [{ x: 1 }, null, false])).toEqual([
      1,
      true,
      false,
      null,
    ]);
    expect(await lua("vim.g.y = 1")).toBe(null);
    expect(await lua("local t = { f = print, n = 0/0, [3] = {}, d = vim.empty_dict() }; t.t = t; return t")).toEqual({
      3: [],
      d: {},
      f: "<function>",
      n: "nan",
      t: "<cycle>",
    });
    expect(await lua("'a\\255\\0\\226\"'")).toBe('a\ufffd\0\ufffd"');
    expect(await lua("{ ('x'):rep(300) .. '\\226', '\\240' }")).toEqual([`${"x".repeat(300)}\ufffd`, "\ufffd"]);
    expect(await vim("{'sum': args[0] + args[1], 'line': getline(1)}", [1, 2])).toEqual({ line: "line 1", sum: 3 });
    await nvim.command("let g:loop = [1] | call add(g:loop, g:loop)");
    expect(await vim("g:loop")).toEqual([1, "<cycle>"]);
    expect(await vim("[function('tr'), 1]")).toHaveLength(2);
    expect(await agent.call("evaluate", { code: "print('a\\nb') return 1" })).toMatchObject({
      text: "1",
      notices: "Printed: a\nb",
    });

    expect(await agent.fails("EDITOR_ERROR", "evaluate", { code: "local x\nerror('100%s')" })).toContain(
      "code:2: 100%s",
    );
    await agent.fails("EDITOR_ERROR", "evaluate", { code: "error()" });
    await agent.fails("EDITOR_ERROR", "evaluate", { code: "coroutine.yield()" });
    await agent.fails("INVALID_ARGUMENT", "evaluate", { code: "1 +" });
    expect(await agent.fails("EDITOR_ERROR", "evaluate", { code: "nope", language: "vim" })).toContain("E121");
    await agent.fails("TOO_LARGE", "evaluate", { code: "('x'):rep(3e6)" });
    for (const code of ["vim.fn.range(50000)", "('\"'):rep(1e5)", "{ a = ('é'):rep(1e5) }"]) {
      const { text, notices } = await agent.call("evaluate", { code });
      expect(JSON.parse(text).length).toBeGreaterThan(1000);
      expect(notices).toMatch(/^Cut: this is the start/);
    }
    expect(await nvim.mode()).toEqual(IDLE);
  });

  test("stops an endless loop", async () => {
    const { nvim, agent } = await start();
    await agent.fails("TIMEOUT", "evaluate", { code: "while true do end" });
    expect(await nvim.lua("return debug.gethook() == nil")).toBe(true);
  });
});
