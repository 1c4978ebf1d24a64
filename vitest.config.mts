import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    testTimeout: 90_000,
    hookTimeout: 90_000,
    // Each test runs several processes, and language servers starve when there are more tests than cores.
    maxWorkers: Number(process.env.TEST_WORKERS ?? Math.min(3, availableParallelism())),
    expect: { poll: { timeout: 20_000, interval: 20 } },
    projects: [
      { extends: true, test: { name: "editor", include: ["test/*/*.test.ts"], exclude: ["test/agents/**"] } },
      { extends: true, test: { name: "agents", include: ["test/agents/*.test.ts"] } },
    ],
  },
});
