// Claude Code. It can send a hook as a call to our MCP server, which spares a process for each.
import { homedir } from "node:os";
import { join } from "node:path";
import type { Agent } from "./agent.ts";
import { denyToolUse, hookGroups, toolHandler } from "./hooks/config.ts";
import { reading, replacing, shell, writing } from "./hooks/tool-input.ts";

const settingsFile = () => join(process.env.CLAUDE_CONFIG_DIR || join(homedir(), ".claude"), "settings.json");

export const claude: Agent = {
  name: "claude",
  title: "Claude Code",
  // It prefers 2026-07-28, in which two of them look alike, and neither can tell that the editor was restarted.
  client: { name: "claude-code", needsSession: true },
  events: {
    UserPromptSubmit: "prompt",
    PreToolUse: "before",
    PostToolUse: "after",
    // A command that ends with an error may have written files too.
    PostToolUseFailure: "after",
    Stop: "stop",
    StopFailure: "stop",
    SessionEnd: "exit",
  },
  goesOnAfter: "Stop",
  namesSubagents: true,
  tools: {
    Read: reading("file_path"),
    Edit: replacing("file_path", "old_string", "new_string"),
    Write: writing("file_path"),
    NotebookEdit: writing("notebook_path"),
    Bash: shell,
  },
  refuse: denyToolUse,
  parts({ read, server, hookCommand, takesHooks }) {
    const stateFile = join(process.env.CLAUDE_CONFIG_DIR || homedir(), ".claude.json");
    // `claude mcp add` puts its entry under the project, where it wins over the user's own.
    const projects = Object.keys(read(stateFile, "projects") ?? {}).map((project) => ["projects", project]);
    const entries = [[], ...projects].map((scope) => read(stateFile, ...scope, "mcpServers", "vim"));
    const callsUs = entries.every((entry) => !entry || takesHooks(entry));
    const command = { type: "command", command: hookCommand('"$CLAUDE_PROJECT_DIR"'), timeout: 15 };
    return [
      { file: stateFile, key: ["mcpServers", "vim"], server: { type: "stdio", ...server } },
      {
        file: settingsFile(),
        hooks: hookGroups(claude, (event) => (callsUs ? toolHandler(claude, event) : command)),
      },
    ];
  },
  obstacle({ read }) {
    if (read(settingsFile(), "disableAllHooks"))
      return `It runs no hooks. Remove disableAllHooks from ${settingsFile()}.`;
  },
};
