import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    testTimeout: 90_000,
    hookTimeout: 90_000,
    // Most of a test is spent waiting for other processes.
    maxWorkers: Number(process.env.TEST_WORKERS ?? 3),
    expect: { poll: { timeout: 20_000, interval: 20 } },
    projects: [
      { extends: true, test: { name: "editor", include: ["test/*/*.test.ts"], exclude: ["test/agents/**"] } },
      { extends: true, test: { name: "agents", include: ["test/agents/*.test.ts"] } },
    ],
  },
});
