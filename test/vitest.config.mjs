// scripts/test.mjs chooses the files, installs their programs and cuts the network.
import { availableParallelism } from "node:os";

/** @type {import("vitest/config").ViteUserConfig} */
export default {
  cacheDir: ".cache/vite",
  test: {
    include: ["test/**/*.test.ts"],
    testTimeout: 90_000,
    hookTimeout: 90_000,
    // Files share no state, and importing the MCP client anew for each would take half a second.
    isolate: false,
    // A test spends about a third of its time waiting. With more workers than this, language servers starve.
    maxWorkers: Number(process.env.TEST_WORKERS ?? Math.min(4, availableParallelism() + 1)),
    expect: { poll: { timeout: 20_000, interval: 20 } },
  },
};
