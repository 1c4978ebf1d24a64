/** The groups of tools that are listed unless the user chooses others. */
export const DEFAULT_GROUPS = ["core", "edit", "lsp", "context", "execute"] as const;
export const GROUPS = [...DEFAULT_GROUPS, "custom", "research"] as const;
export type Group = (typeof GROUPS)[number];

export const isGroup = (name: string) => GROUPS.some((group) => group === name);

/** Whether a choice of groups, tools and `-name` takes this tool. Leaving out wins. */
export function chooses(choice: readonly string[], { name, group }: { name: string; group?: string }): boolean {
  if (!group || choice.includes(`-${name}`) || choice.includes(`-${group}`)) return false;
  return choice.includes(group) || choice.includes(name);
}
