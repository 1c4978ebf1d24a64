// What the gate hands to research; see lua/mcp_server/ops/research.lua. Paths are absolute, with symlinks resolved.

export interface Project {
  root: string;
  home: string;
  /** The globs of g:mcp_server_deny. */
  deny: string[];
  /** Files in the root whose buffers have unsaved changes when the query starts. */
  unsaved: string[];
}

/** An `@path` that has passed the gate. */
export interface Mention {
  path: string;
  file: boolean;
}

export interface Question {
  project: Project;
  parts: (string | Mention)[];
  /** Names after an `@` that are no file. */
  unknown: string[];
  /** False if there were too many `@` to look at all. */
  complete: boolean;
}

export interface Folder {
  project: Project;
  directory: string;
}

export interface Root {
  root: string;
  /** Why Gemini cannot run there. */
  problem?: string;
}

/** The call on whose behalf Gemini runs. */
export interface Job {
  signal: AbortSignal;
  progress(message: string): void;
  /** The error to end with, once the user has switched research off or stopped the server. */
  revoked(): { code: string; message: string } | undefined;
  /** Asks the editor for the unsaved files again. Nothing if it cannot answer. */
  unsavedIn(root: string): Promise<string[] | undefined>;
}
