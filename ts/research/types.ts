// What the gate hands to research; see lua/mcp_server/ops/research.lua. Paths are absolute, with symlinks resolved.
import * as z from "zod";

const project = () =>
  z.object({
    root: z.string(),
    home: z.string(),
    /** The globs of g:mcp_server_deny. */
    deny: z.array(z.string()),
    /** Files in the root whose buffers have unsaved changes when the query starts. */
    unsaved: z.array(z.string()),
  });

/** An `@path` that has passed the gate. */
const mention = () => z.object({ path: z.string(), file: z.boolean() });

export const question = () =>
  z.object({
    project: project(),
    parts: z.array(z.union([z.string(), mention()])),
    /** Names after an `@` that are no file. */
    unknown: z.array(z.string()),
    /** False if there were too many `@` to look at all. */
    complete: z.boolean(),
  });

export const folder = () => z.object({ project: project(), directory: z.string() });

/** `problem` says why Gemini cannot run there. */
export const root = () => z.object({ root: z.string(), problem: z.string().optional() });

export type Project = z.infer<ReturnType<typeof project>>;
export type Mention = z.infer<ReturnType<typeof mention>>;
export type Question = z.infer<ReturnType<typeof question>>;
export type Folder = z.infer<ReturnType<typeof folder>>;
export type Root = z.infer<ReturnType<typeof root>>;

/** The call on whose behalf Gemini runs. */
export interface Job {
  signal: AbortSignal;
  /** The size of its result. */
  maxBytes: number;
  progress(message: string): void;
  /** The error to end with, once the user has switched research off or stopped the server. */
  revoked(): { code: string; message: string } | undefined;
  /** Asks the editor for the unsaved files again. Nothing if it cannot answer. */
  unsavedIn(root: string): Promise<string[] | undefined>;
}
