-- Installs the server's npm packages and bundles it. lazy.nvim runs this file after each install and update.
-- With any other plugin manager, run `nvim -l build.lua`.
local root = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p:h")

-- A Node that is named by its path has its npm beside it, and npm looks for Node on PATH.
local node = vim.fn.exepath(vim.fs.normalize(vim.g.mcp_server_node or "node"))
if node == "" then
  error("mcp-server: Node was not found. Install Node 20 or later, or set g:mcp_server_node to it.", 0)
end
local node_folder = vim.fs.dirname(node)
local npm = vim.fn.exepath(node_folder .. "/npm")
if npm == "" then
  npm = vim.fn.exepath("npm")
end
if npm == "" then
  error("mcp-server: npm was not found. Install it, then build again.", 0)
end
local path = node_folder .. (vim.fn.has("win32") == 1 and ";" or ":") .. (vim.env.PATH or "")

---Runs a command in the plugin's folder, and raises its output if it fails.
---@async
---@param step string what the user sees meanwhile
---@param command string[]
local function run(step, command)
  local result ---@type vim.SystemCompleted?
  local process = vim.system(command, { cwd = root, env = { PATH = path }, text = true }, function(completed)
    result = completed
  end)
  if coroutine.running() then
    -- lazy.nvim shows what is yielded, and resumes at once. The pause keeps that loop from taking a whole core.
    coroutine.yield(step)
    while not result do
      vim.uv.sleep(2)
      coroutine.yield()
    end
  else
    print(step)
    result = process:wait()
  end
  if result.code ~= 0 or result.signal ~= 0 then
    error(("mcp-server: `%s` failed in %s\n%s"):format(table.concat(command, " "), root, result.stderr), 0)
  end
end

-- Where npm is set to be silent, it would not say why it failed.
run(
  "Installing npm packages",
  { npm, "ci", "--include=dev", "--ignore-scripts", "--prefer-offline", "--loglevel=error" }
)
run("Bundling the server", { node, "scripts/build.mjs" })
