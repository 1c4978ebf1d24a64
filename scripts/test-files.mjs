// Lists the test files, with the marks in their comments. doc/architecture.md explains each mark.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fail, ROOT } from "./run.mjs";

const MARKS = ["heavy", "needs", "versions", "lived-in", "unconfined"];

/** @typedef {ReturnType<typeof readMarks>} TestFile */

/** @param {string} path relative to the project */
function readMarks(path) {
  const lines = [...readFileSync(join(ROOT, path), "utf8").matchAll(/^\/\/ @([a-z-]+)(?=\s)(.*)/gm)];
  const marks = lines.map(([, mark = ""]) => mark);
  const unknown = marks.find((mark) => !MARKS.includes(mark));
  if (unknown) fail(`${path} has the mark @${unknown}. The marks are: ${MARKS.join(", ")}.`);
  const needs = lines.flatMap(([, mark, rest]) => (mark === "needs" ? (rest?.match(/[^\s,]+/g) ?? []) : []));
  return {
    path,
    needs,
    heavy: marks.includes("heavy") || needs.length > 0,
    versions: marks.includes("versions"),
    livedIn: marks.includes("lived-in"),
    unconfined: marks.includes("unconfined"),
  };
}

/**
 * @param {string} folder
 * @returns {TestFile[]}
 */
export function testFiles(folder = "test") {
  return readdirSync(join(ROOT, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = `${folder}/${entry.name}`;
    if (entry.isDirectory()) return entry.name === "node_modules" ? [] : testFiles(path);
    return path.endsWith(".test.ts") ? [readMarks(path)] : [];
  });
}
