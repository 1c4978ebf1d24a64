// @heavy
// Two editors get the same keys and the same changes on disk. Only one has the plugin, and an agent that uses it.
// FUZZ_RUNS sets the number of sequences, and FUZZ_SEED the seed.
import { appendFileSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import type { Agent, Result } from "../support/agent.ts";
import { ALL, numbered, startEditor, startNeovim } from "../support/editor.ts";
import { type Neovim, ROOT, until } from "../support/neovim.ts";

const RUNS = Number(process.env.FUZZ_RUNS ?? 60);
const SETTINGS = { numRuns: RUNS, seed: Number(process.env.FUZZ_SEED ?? 1), endOnFailure: true };
const LIMIT = { timeout: 90_000 + RUNS * 10_000 };
const STATE = readFileSync(`${ROOT}/test/user/state.lua`, "utf8");

const NORMAL = "<C-\\><C-n>";
const FILES = {
  "a.txt": numbered(60),
  "b.lua": `local function first()\n  return 1\nend\n\n${"print(first())  \n".repeat(40)}`,
  "c.md": "# Title\r\n\r\nA line of prose.\r\n".repeat(12),
};
const NAMES = Object.keys(FILES);

// `:edit` reuses an empty buffer without a name, unless the file has a hidden buffer. The manual says so.
const NAME_PICKERS = `
  local count = 0
  vim.api.nvim_create_autocmd("FileType", { pattern = "picker", callback = function(event)
    count = count + 1
    vim.api.nvim_buf_set_name(event.buf, "picker://" .. count)
  end })`;

/** Starts both editors. They are used again for every sequence, which is much cheaper than starting new ones. */
async function startTwins() {
  // The editor's own UI keeps `:messages` readable, and a tall command line needs no hit-enter prompts.
  const common = { livedIn: true, ui: "plain", init: `vim.o.cmdheight = 6 ${NAME_PICKERS}` } as const;
  const [{ nvim, agent }, twin] = await Promise.all([
    startEditor({ ...common, options: ALL }),
    startNeovim({ ...common, plugin: false }),
  ]);
  const both = <T>(work: (editor: Neovim) => Promise<T>) => Promise.all([nvim, twin].map(work));
  let sequence = 0;

  /** Empties both editors, and returns the folder of a fresh set of files. */
  async function reset(): Promise<string> {
    const folder = `s${++sequence}`;
    await nvim.command("silent McpServerAccept!");
    await both(async (editor) => {
      editor.scratch.write(Object.fromEntries(NAMES.map((name) => [`${folder}/${name}`, FILES[name]])));
      await editor.lua(
        `vim.cmd("tabnew | tabonly!")
        for _, buf in ipairs(vim.api.nvim_list_bufs()) do
          if buf ~= vim.api.nvim_get_current_buf() then pcall(vim.api.nvim_buf_delete, buf, { force = true }) end
        end
        vim.fn.setqflist({}, "f")
        vim.cmd("silent edit " .. ... .. "/a.txt | clearjumps | delmarks A | messages clear | let v:errmsg = ''")`,
        folder,
      );
    });
    return folder;
  }
  return { nvim, twin, agent, both, reset };
}

/** Each starts in Normal mode, and `%` is the sequence's folder. Some stop half way, in another mode. */
const COMMANDS = [
  ...["12G", "G", "gg", "3j2w", "$", "<C-d>", "zb", "zt", "<C-o>", "<C-i>", "g;", "ma", "mA", "`a", "fn", "*", "n"],
  ...["dd", "x", "yy", '"ayw', "p", "J", ">>", ".", "u", "<C-r>", "zc", "zR", "gv"],
  ...["Aone", "otwo", "cwthree", "Rfour", "A <C-n>", "A<F3>", "vjl", "Vk", "<C-v>jj$", "<C-v>jIx", "d", "/li", ":s/l/"],
  ...NAMES.flatMap((name) => [`:edit %/${name}<CR>`, `:vsplit %/${name}<CR>`]),
  ...[":split<CR>", ":tab split<CR>", "gt", "<C-w>w", "<C-w>p", "<C-w>o", "<C-^>", ":write<CR>", "<F2>fi"],
  ...[":setlocal noautoread<CR>", ":setlocal scrolloff=0 nowrap<CR>", ":nohlsearch<CR>", ":vimgrep /1/j %/a.txt<CR>"],
];
/** These go on in whatever mode the editor is, so they show if a call has changed it. */
const KEYS = ["x", "j", "l", "<BS>", "<C-u>", "<Esc>"];

/** Reads, by the file that they are about. Without a file, each means the user's buffer. */
const READS: Record<string, (buffer_path?: string) => object> = {
  get_buffer: (buffer_path) => ({ buffer_path }),
  get_symbols: (buffer_path) => ({ buffer_path }),
  get_diagnostics: (buffer_path) => ({ buffer_path, wait_ms: 0 }),
  search: (path) => ({ pattern: "line 1|first", path }),
  get_context: () => ({}),
  get_cursor: () => ({}),
  get_visual_selection: () => ({}),
  list_buffers: () => ({}),
  list_changes: () => ({}),
  get_quickfix_list: () => ({}),
  get_location_list: () => ({}),
  get_messages: () => ({}),
};

const file = fc.constantFrom(...NAMES);
const read = fc.record({ tool: fc.constantFrom(...Object.keys(READS)), name: fc.option(file, { freq: 3 }) });
const readingStep = fc.oneof(
  { weight: 6, arbitrary: fc.record({ keys: fc.constantFrom(...COMMANDS).map((keys) => NORMAL + keys) }) },
  { weight: 2, arbitrary: fc.record({ keys: fc.constantFrom(...KEYS) }) },
  { weight: 5, arbitrary: fc.record({ read }) },
  { weight: 1, arbitrary: fc.record({ write: file, read: fc.option(read) }) },
) as fc.Arbitrary<{ keys?: string; write?: string; read?: { tool: string; name: string | null } | null }>;

/** Types, and gets past any prompt. */
async function type(editor: Neovim, keys: string): Promise<void> {
  await editor.type(keys);
  await until(async () => {
    const { mode, blocking } = await editor.mode();
    // Not CTRL-C: what it interrupts after a refused `:edit` depends on whether the file has a hidden buffer.
    if (mode.startsWith("r")) await editor.type("<Esc>");
    return !blocking && !mode.startsWith("r");
  });
}

/** Makes a call. One that `mayWait` for the user is cancelled if it does, since its refusal would take seconds. */
async function attempt(agent: Agent, nvim: Neovim, [tool, args]: [string, object], mayWait: boolean) {
  const abort = new AbortController();
  let result: Result | undefined;
  const call = agent.call(tool, args, { signal: abort.signal }).then(
    (answer) => (result = answer),
    (error) => abort.signal.aborted || Promise.reject(error),
  );
  const inFlight = () => nvim.lua("return require('mcp_server.call.in_flight').any()");
  if (mayWait) await until(async () => result || (await inFlight()));
  if (mayWait && !result) abort.abort();
  await call;
  if (!result) await until(async () => !(await inFlight()));
  return result;
}

test("an agent that only reads leaves no trace", LIMIT, async () => {
  const { nvim, twin, agent, both, reset } = await startTwins();
  let answered = 0;

  const play = fc.asyncProperty(fc.array(readingStep, { minLength: 8, maxLength: 24 }), async (steps) => {
    await both((editor) => type(editor, NORMAL));
    const folder = await reset();
    let lastKeys = "";
    for (const { keys, write, read } of steps) {
      lastKeys = keys ?? lastKeys;
      if (keys) await both((editor) => type(editor, keys.replace("%", folder)));
      const written = write && `${folder}/${write}`;
      if (written) {
        await both((editor) => type(editor, NORMAL));
        // With unsaved changes or 'noautoread', Neovim asks what to do, and the plugin is meant not to.
        const option = (name: string) => `getbufvar(bufnr('${written}$'), '&${name}')`;
        if (await twin.eval(`${option("modified")} || ${option("autoread")} is 0`)) continue;
        // A hidden buffer is reloaded as any other is, so it gains an undo step. The manual says so.
        const [ours, theirs] = await both((editor) => editor.eval(`bufloaded('${written}')`));
        if (ours !== theirs) continue;
        await both(async (editor) => appendFileSync(editor.scratch.path(written), write === "c.md" ? "x\r\n" : "x\n"));
      }
      if (read) {
        const args = READS[read.tool](read.name ? `${folder}/${read.name}` : undefined);
        const mayWait = /^(no|c|ic)/.test((await nvim.mode()).mode) || lastKeys.endsWith("<F3>");
        const result = await attempt(agent, nvim, [read.tool, args], mayWait);
        expect([undefined, "NOT_FOUND", "NO_LANGUAGE_SERVER"], result?.text).toContain(result?.code);
        if (result && !result.code) answered++;
      }
      // The user comes back, and Neovim reloads the file unless the plugin has already.
      if (written && (await twin.eval(`bufloaded('${written}')`))) {
        // A reload runs the ftplugin again, whose hidden errors are no difference that the plugin made.
        const reload = `let seen = v:errmsg | silent checktime ${written} | let v:errmsg = seen`;
        await both((editor) => editor.command(reload));
      }
    }
    const [ours, theirs] = await both((editor) => editor.lua<Record<string, string>>(STATE, editor.scratch.project));
    const keys = [...new Set([...Object.keys(ours), ...Object.keys(theirs)])];
    const differing = keys.filter((key) => ours[key] !== theirs[key]);
    expect(differing.map((key) => `${key}: ${ours[key]} instead of ${theirs[key]}`)).toEqual([]);
  });
  await fc.assert(play, SETTINGS);
  expect(answered).toBeGreaterThan(RUNS);
});

/** Where the user starts to write, from Normal mode. `:Home` goes to the window of their own file. */
const PLACES = {
  append: ":Home<CR>/^line 30<CR>A",
  bottom: ":Home<CR>/line 50<CR>zbI",
  newLine: ":Home<CR>/^line 9<CR>o",
  replace: ":Home<CR>/^line 21<CR>k$R",
  snippet: ":Home<CR>/^line 41<CR>k$vh<C-g>",
  picker: "<F2>",
  terminal: ":Shell<CR>i",
};
const USER_COMMANDS = `
  local home = vim.fn.expand("%:p")
  vim.api.nvim_create_user_command("Home", function() vim.cmd("silent tab drop " .. home) end, {})
  vim.api.nvim_create_user_command("Shell", "tabnew | split | terminal stty -echo; exec cat >>typed", {})`;

/** What the agent does, given the folder and a number. Its own lines start with "agent". */
const ACTIONS: Record<string, (folder: string, at: number) => [string, object]> = {
  open: (folder, at) => ["open_file", { path: `${folder}/${NAMES[at % 3]}`, line: at + 1, focus: at % 4 > 0 }],
  split: (folder, at) => ["open_file", { path: `${folder}/b.lua`, split: ["horizontal", "vertical", "tab"][at % 3] }],
  cursor: (_, at) => ["set_cursor", { line: at + 1 }],
  diff: (folder, at) => ["show_diff", { file_a: `${folder}/a.txt`, content_b: "b", focus: at % 4 > 0 }],
  list: (folder, at) => [
    at % 2 ? "set_quickfix_list" : "set_location_list",
    { entries: [{ filename: `${folder}/b.lua`, line: 1, text: "here" }], open: true },
  ],
  close: (folder, at) => ["close_buffer", { buffer_path: `${folder}/${NAMES[at % 3]}` }],
  command: (folder, at) => ["execute_command", { command: `${at % 2 ? "hide edit" : "split"} ${folder}/c.md` }],
  run: () => ["run_in_terminal", { command: "true" }],
  edit: (folder, at) => {
    const line = `line ${[2, 28, 47, 58][at % 4]}\n`;
    return ["edit_text", { buffer_path: `${folder}/a.txt`, old_text: line, new_text: `${line}agent ${at}\n` }];
  },
};

const showingStep = fc.record({
  place: fc.option(fc.constantFrom(...Object.keys(PLACES)), { freq: 2 }),
  action: fc.constantFrom(...Object.keys(ACTIONS)),
  at: fc.nat(23),
});

test("while an agent shows and edits, each key acts where and as the user meant it", LIMIT, async () => {
  const { nvim, agent, both, reset } = await startTwins();
  let succeeded = 0;
  // Keys that are fed do not count as recent typing. So to the plugin, the user has always just made a long pause.
  const feed = (keys: string) =>
    both(async (editor) => {
      await editor.lua("vim.api.nvim_feedkeys(vim.keycode(...), 'm', false)", keys);
      // Neovim may answer further requests before it takes the keys.
      await until(async () => (await editor.eval("state('m')")) === "");
    });
  const PLACE = `
    local lines = vim.api.nvim_buf_get_lines(0, 0, -1, true)
    local own = vim.tbl_filter(function(line) return not line:find("^agent") end, lines)
    local mode = vim.api.nvim_get_mode().mode
    return mode == "t" and { mode } or { mode, vim.fn.expand("%:t"), vim.fn.getline("."), vim.fn.col("."), vim.fn.col("v"), own }`;
  async function expectSamePlace(after: string) {
    const [ours, theirs] = await both((editor) => editor.lua(PLACE));
    expect(ours, after).toEqual(theirs);
  }

  const play = fc.asyncProperty(fc.array(showingStep, { minLength: 3, maxLength: 8 }), async (steps) => {
    await feed(NORMAL);
    const folder = await reset();
    await both((editor) => editor.lua(USER_COMMANDS));
    let where = "append";
    let typedInTerminal = "";
    nvim.scratch.write({ typed: "" });
    for (const [index, { place, action, at }] of steps.entries()) {
      if (place || index === 0) {
        where = place ?? where;
        // A picker closes a moment after it is left.
        await feed(`${NORMAL}:if win_gettype() == 'popup' | close! | endif<CR>`);
        await feed(PLACES[where]);
      }
      const result = await attempt(agent, nvim, ACTIONS[action](folder, at), action === "cursor" || action === "close");
      if (result && !result.code) succeeded++;
      await expectSamePlace(`after the call of step ${index}`);
      // As commands, these letters would delete, change and undo.
      const word = `ddcu${index}`;
      await feed(where === "terminal" ? `${word}<CR>` : word);
      await expectSamePlace(`after the keys of step ${index}`);
      if (where === "terminal") {
        typedInTerminal += `${word}\n`;
        await expect.poll(() => nvim.scratch.read("typed")).toBe(typedInTerminal);
      }
    }
    expect([nvim.scratch.read(`${folder}/b.lua`), nvim.scratch.read(`${folder}/c.md`)]).toEqual([
      FILES["b.lua"],
      FILES["c.md"],
    ]);
  });
  await fc.assert(play, SETTINGS);
  expect(succeeded).toBeGreaterThan(RUNS);
});
