// The text that Gemini gets.
import { relative } from "node:path";
import type { Question } from "./types.ts";

const FOCUS = {
  security: "Concentrate on security: trust boundaries, input handling, secrets and access control.",
  architecture: "Concentrate on architecture: the parts, their duties and how they depend on each other.",
  performance: "Concentrate on performance: hot paths, complexity, I/O and memory.",
  general: "",
};
const STYLES = {
  concise: "Answer in a few sentences.",
  normal: "",
  detailed: "Answer in detail, with the code that matters.",
};
const CITATIONS = {
  none: "",
  paths_only: 'End with a section "Files referenced" that lists the path of each file that the answer rests on.',
};
const DEEP = "Be thorough: follow the code across files, and check each claim against it.";

export interface Manner {
  deep?: boolean;
  focus?: keyof typeof FOCUS;
  responseStyle?: keyof typeof STYLES;
  citationMode?: keyof typeof CITATIONS;
}

/**
 * The CLI attaches a file for every `@word`, past the policy, and takes any file with that word in its name.
 * So only the references that passed the gate keep a bare `@`.
 */
export function inert(text: string): string {
  return text.replace(/\\?@/g, "\\@");
}

/** It always comes first: the CLI runs a prompt that starts with a slash as a command, whatever the policy. */
export function preamble(advice = ""): string {
  const lines = [
    "You answer a coding agent's request about the project in the current directory. You can only read.",
    "Rest your answer on the files, name them by their paths from the project root, and say what you could not find.",
    "Nobody can answer a question from you. A backslash before an at sign is not part of the text.",
    inert(advice),
  ];
  return `${lines.join("\n")}\n`;
}

export function request({ project, parts }: Question, manner: Manner, attached: Set<string>): string {
  const { deep, focus = "general", responseStyle = "normal", citationMode = "none" } = manner;
  const wishes = [deep && DEEP, FOCUS[focus], STYLES[responseStyle], CITATIONS[citationMode]].filter(Boolean);
  const named = parts.map((part) => (typeof part === "string" ? part : relative(project.root, part.path) || "."));
  // For an absolute path the CLI never looks for a similar name.
  const attachments = [...attached].map((path) => `@${path.replace(/[^\w/\P{ASCII}]/gu, "\\$&")}`);
  return [...wishes, "", "Request:", inert(named.join("")), "", ...attachments].join("\n");
}
