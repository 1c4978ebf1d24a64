/** Something that went wrong, and the things that the user could do about it, such as "reinstall the plugin". */
export interface Problem {
  cause: string;
  userActions: string[];
}

export function describeProblem({ cause, userActions }: Problem): string {
  return userActions.length ? `${cause} Ask the user to ${userActions.join(", or to ")}.` : cause;
}

/** A failure that reaches the agent as `CODE: cause and remedy`. */
export class ToolError extends Error {
  readonly code: string;
  readonly problem: Problem;

  constructor(code: string, cause: string, ...userActions: string[]) {
    super(describeProblem({ cause, userActions }));
    this.code = code;
    this.problem = { cause, userActions };
  }

  static from(thrown: unknown): ToolError {
    return thrown instanceof ToolError ? thrown : new ToolError("EDITOR_ERROR", messageOf(thrown));
  }
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}
