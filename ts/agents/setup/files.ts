// The files that one set-up reads and changes. Nothing is written until all of them are known to be in order.
import { isUtf8 } from "node:buffer";
import * as fs from "node:fs";
import { homedir } from "node:os";
import { dirname, resolve, sep } from "node:path";
import { messageOf } from "../../errors.ts";
import type { JsonSyntax } from "../agent.ts";
import { parseJson } from "./json.ts";
import { replaceFile } from "./replace-file.ts";
import { parseToml } from "./toml.ts";

const BOM = "\uFEFF";

export interface FileChange {
  file: string;
  action: "created" | "changed" | "removed";
}

export const isToml = (file: string) => file.endsWith(".toml");

export const shown = (file: string) => (file.startsWith(homedir() + sep) ? `~${file.slice(homedir().length)}` : file);

/** A config is often a link into a repository of dotfiles, and must stay one. */
function targetOf(file: string): string {
  if (fs.existsSync(file)) return fs.realpathSync(file);
  return isLink(file) ? resolve(dirname(file), fs.readlinkSync(file)) : file;
}

const isLink = (file: string) => fs.lstatSync(file, { throwIfNoEntry: false })?.isSymbolicLink() === true;

function checkWritable(file: string): void {
  if (fs.existsSync(file)) fs.accessSync(file, fs.constants.W_OK);
  let folder = dirname(file);
  while (!fs.existsSync(folder)) folder = dirname(folder);
  fs.accessSync(folder, fs.constants.W_OK);
}

/** A folder named after this plugin goes with its last file. Gemini CLI complains of an empty extension. */
function removeWithEmptyFolders(file: string): void {
  fs.rmSync(file);
  const own = file.match(/^.*[/\\]mcp-server[.-]nvim(?=[/\\](hooks[/\\])?[^/\\]+$)/)?.[0];
  for (let folder = dirname(file); own && folder.startsWith(own); folder = dirname(folder)) {
    if (fs.readdirSync(folder).length === 0) fs.rmdirSync(folder);
  }
}

interface Loaded {
  /** Without its BOM. A missing file has none. */
  onDisk?: string;
  bom: string;
  text?: string;
}

export class Files {
  private readonly loaded = new Map<string, Loaded>();
  /** Claude Code's state can be megabytes, and is asked about once for each project in it. */
  private readonly parsed = new Map<string, unknown>();
  private readonly syntax?: JsonSyntax;

  /** Without a `syntax`, JSON may have comments and trailing commas. */
  constructor(syntax?: JsonSyntax) {
    this.syntax = syntax;
  }

  /** The value under `key`, with the changes so far. */
  read(file: string, ...key: string[]): unknown {
    if (!this.parsed.has(file)) {
      const parse = isToml(file) ? parseToml : parseJson;
      const content = this.about(file, () => parse(this.load(file).text ?? "", this.syntax));
      this.parsed.set(file, content);
    }
    return key.reduce((value, name) => (value as Record<string, unknown> | null)?.[name], this.parsed.get(file));
  }

  /** `change` returns the new text, or nothing to remove the file. */
  edit(file: string, change: (text: string) => string | undefined): void {
    this.about(file, () => {
      const loaded = this.load(file);
      loaded.text = change(loaded.text ?? "");
    });
    this.parsed.delete(file);
  }

  /** Removes a file that holds nothing any more, unless it is a link. */
  removeIfEmpty(file: string): void {
    this.edit(file, (text) => (/^\s*(\{\})?\s*$/.test(text) && !isLink(file) ? undefined : text));
  }

  changes(): FileChange[] {
    return [...this.loaded].flatMap(([file, { onDisk, text }]): FileChange[] => {
      if (text === onDisk) return [];
      if (text === undefined) return [{ file, action: "removed" }];
      return [{ file, action: onDisk === undefined ? "created" : "changed" }];
    });
  }

  check(): void {
    for (const { file } of this.changes()) this.about(file, () => checkWritable(targetOf(file)));
  }

  write({ file }: FileChange): void {
    const { bom, text } = this.load(file);
    if (text === undefined) removeWithEmptyFolders(file);
    else replaceFile(targetOf(file), bom + text);
  }

  private load(file: string): Loaded {
    let loaded = this.loaded.get(file);
    if (!loaded) {
      const bytes = fs.existsSync(file) ? fs.readFileSync(file) : undefined;
      if (bytes && !isUtf8(bytes)) throw new Error("it is not UTF-8");
      const bom = bytes?.toString().startsWith(BOM) ? BOM : "";
      const text = bytes?.toString().slice(bom.length);
      loaded = { onDisk: text, bom, text };
      this.loaded.set(file, loaded);
    }
    return loaded;
  }

  private about<Value>(file: string, work: () => Value): Value {
    try {
      return work();
    } catch (error) {
      throw new Error(`cannot use ${shown(file)}: ${messageOf(error)}. Nothing was changed. Correct it and try again`);
    }
  }
}
