// The remote plugin's entry. Its syntax is old on purpose: any Node must get as far as the version check.
if (require.main !== module) {
  // :UpdateRemotePlugins loads this file too. The plugin starts its own host, so it registers nothing.
  module.exports = function registerNothing() {};
} else if (parseInt(process.versions.node, 10) < 20) {
  console.error("Node " + process.versions.node + " is too old. Install 20+ or set g:mcp_server_node");
  process.exit(1);
} else {
  require("./dist/host.js");
}
