import * as fs from "node:fs";
import { dirname } from "node:path";

/** A running agent never sees half a file, and a full disk leaves the old one. */
export function replaceFile(file: string, text: string): void {
  const temporary = `${file}.${process.pid}.new`;
  fs.mkdirSync(dirname(file), { recursive: true });
  try {
    fs.writeFileSync(temporary, text, { mode: 0o600 });
    if (fs.existsSync(file)) fs.chmodSync(temporary, fs.statSync(file).mode);
    fs.renameSync(temporary, file);
  } finally {
    fs.rmSync(temporary, { force: true });
  }
}
