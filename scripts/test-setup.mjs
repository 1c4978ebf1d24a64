// Installs all that the tests and the benchmark need.
import { delimiter, dirname, join } from "node:path";
import { install, installAndBuild } from "./packages.mjs";
import { findNeovim, fromCondaForge, onPath, ROOT } from "./programs.mjs";

/** @returns {NodeJS.ProcessEnv} the environment to run them in. NVIM_VERSION, such as 0.10, picks the Neovim. */
export function setUpTests() {
  installAndBuild();
  // Agents and language servers are large, so they stay out of the install that every user runs.
  install("test/programs");
  const folders = [
    dirname(onPath("lua-language-server") ?? fromCondaForge("lua-language-server")),
    dirname(onPath("clangd") ?? fromCondaForge("clangd", { spec: "clang-tools" })),
    dirname(onPath("rg") ?? fromCondaForge("rg", { spec: "ripgrep", folder: "ripgrep" })),
  ];
  const path = [join(ROOT, "test/programs/node_modules/.bin"), process.env.PATH, ...folders].join(delimiter);
  return { ...process.env, PATH: path, TEST_NVIM: findNeovim(process.env.NVIM_VERSION) };
}
