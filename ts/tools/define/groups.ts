/** The groups of tools that are listed unless the user chooses others. */
export const DEFAULT_GROUPS = ["core", "edit", "lsp", "context", "execute"] as const;
export const GROUPS = [...DEFAULT_GROUPS, "custom", "research"] as const;
export type Group = (typeof GROUPS)[number];
