// @versions
import fc from "fast-check";
import { expect, test } from "vitest";
import { startNeovim } from "../support/editor.ts";

const APPLY = `local lines, edits = ...
  vim.api.nvim_buf_set_lines(0, 0, -1, true, lines)
  local by_line = require("mcp_server.lsp.edits.text_edits").by_line(0, edits, "utf-16")
  for index = #by_line, 1, -1 do
    require("mcp_server.text").splice(lines, by_line[index].first, by_line[index].last, by_line[index].lines)
  end
  return table.concat(lines, "\\n")`;

const words = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 3 });

test("a server's edits, taken line by line, give the text that they describe", async () => {
  const nvim = await startNeovim();
  const anyLines = fc.array(words("a", "é", " "), { minLength: 1, maxLength: 12 });
  const anyEdits = fc.array(fc.tuple(fc.nat(8), fc.nat(4), words("x", "\n")), { minLength: 1, maxLength: 5 });
  const property = fc.asyncProperty(anyLines, anyEdits, async (lines, steps) => {
    const text = `${lines.join("\n")}\n`;
    const position = (offset: number) => {
      const above = text.slice(0, offset).split("\n");
      return { line: above.length - 1, character: above[above.length - 1].length };
    };
    let [done, expected] = [0, ""];
    const edits = steps.map(([kept, removed, newText]) => {
      const from = Math.min(done + kept, text.length);
      expected += text.slice(done, from) + newText;
      done = Math.min(from + removed, text.length);
      return { range: { start: position(from), end: position(done) }, newText };
    });
    expect(await nvim.lua(APPLY, lines, edits)).toBe((expected + text.slice(done)).replace(/\n$/, ""));
  });
  await fc.assert(property, { numRuns: 1000, seed: 1 });
});
