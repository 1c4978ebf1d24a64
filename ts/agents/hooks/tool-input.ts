// The kinds of tool that agents have. Each function takes the names that one agent gives to the arguments.
import * as z from "zod";
import type { Edit, Tool } from "../agent.ts";

const text = (input: Record<string, unknown>, name: string) => z.string().parse(input[name]).replaceAll("\r\n", "\n");

export const shell: Tool = { kind: "shell", files: () => [] };

export function reading(path: string): Tool {
  return { kind: "read", files: (input) => [{ path: text(input, path) }] };
}

export function writing(path: string): Tool {
  return { ...reading(path), kind: "edit" };
}

export function replacing(path: string, oldText: string, newText: string): Tool {
  return {
    kind: "edit",
    files(input) {
      // An empty old text creates the file.
      if (text(input, oldText) === "") return [{ path: text(input, path) }];
      return [{ path: text(input, path), old_text: text(input, oldText), new_text: text(input, newText) }];
    },
  };
}

/** The lines of a hunk that are on one side of it. Models often leave out the space before an empty line. */
function side(hunk: string[], mark: "-" | "+"): string {
  const lines = hunk.filter((line) => line === "" || line.startsWith(" ") || line.startsWith(mark));
  return lines.map((line) => line.slice(1)).join("\n");
}

/** `section` is what follows `*** Add File:`, `*** Update File:` or `*** Delete File:`, from the verb on. */
function editsOf(section: string): Edit[] {
  const [heading = "", ...body] = section.trimEnd().split("\n");
  const path = heading.slice(heading.indexOf(":") + 1).trim();
  const target = body[0]?.match(/^\*\*\* Move to:(.*)/)?.[1]?.trim();
  if (target) return [{ path }, { path: target }];
  if (!heading.startsWith("Update")) return [{ path }];
  const hunks = body.join("\n").split(/(?:^|\n)@@.*\n/);
  return hunks
    .filter(Boolean)
    .map((hunk) => hunk.split("\n"))
    .map((hunk) => ({ path, old_text: side(hunk, "-"), new_text: side(hunk, "+") }));
}

/** A patch in OpenAI's `apply_patch` format. */
export function patching(patch: string): Tool {
  return {
    kind: "edit",
    files: (input) =>
      text(input, patch)
        .split(/^\*\*\* (?=(?:Add|Update|Delete) File:)/m)
        .slice(1)
        .flatMap(editsOf),
  };
}
