// Adds up vitest's reports in a folder.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const folder = process.argv[2] ?? ".";
let passed = 0;
let failed = 0;
for (const name of readdirSync(folder)) {
  const report = JSON.parse(readFileSync(join(folder, name), "utf8"));
  passed += report.numPassedTests;
  // A file that cannot be loaded fails without failing a test.
  failed += report.numFailedTests || (report.success ? 0 : 1);
}
console.log(`${passed} passed, ${failed} failed`);
