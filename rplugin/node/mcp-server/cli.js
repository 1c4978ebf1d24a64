#!/usr/bin/env node
// The entry of nvim-mcp-server. Its syntax is old on purpose: any Node must get as far as the version check.
if (parseInt(process.versions.node, 10) < 20) {
  console.error("nvim-mcp-server: Node " + process.versions.node + " is too old. Install 20 or later.");
  process.exit(1);
} else if (!require("node:fs").existsSync(__dirname + "/dist/cli.js")) {
  console.error("nvim-mcp-server: not built. Run `nvim -l build.lua` in the plugin's folder.");
  process.exit(1);
} else {
  require("./dist/cli.js");
}
