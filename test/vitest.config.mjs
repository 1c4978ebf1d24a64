// scripts/test.mjs chooses the files, installs their programs and cuts the network.
import { availableParallelism } from "node:os";

/** @type {import("vitest/config").ViteUserConfig} */
export default {
  cacheDir: ".cache/vite",
  test: {
    include: ["test/**/*.test.ts"],
    testTimeout: 90_000,
    hookTimeout: 90_000,
    // Each test runs several processes, and language servers starve when there are more tests than cores.
    maxWorkers: Number(process.env.TEST_WORKERS ?? Math.min(3, availableParallelism())),
    expect: { poll: { timeout: 20_000, interval: 20 } },
  },
};
