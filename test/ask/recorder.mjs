// Stands in for an agent's prompt, which cannot say what bytes it got. It appends them to the file $RECORD.
// With `--print` it leaves the terminal alone, as an agent does that answers one prompt.
import { appendFileSync } from "node:fs";

if (process.argv.includes("--print")) {
  setInterval(() => {}, 60_000);
} else {
  process.stdin.setRawMode(true).on("data", (bytes) => {
    appendFileSync(process.env.RECORD, bytes);
    console.log(`[Pasted ${bytes.length} bytes]`);
  });
}
console.log(`ready as ${process.pid}.`);
