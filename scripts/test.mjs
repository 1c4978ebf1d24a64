// `npm test`. Its arguments go to vitest.
import { spawnSync } from "node:child_process";
import { onPath, ROOT } from "./programs.mjs";
import { setUpTests } from "./test-setup.mjs";

const env = setUpTests();

/**
 * @param {string[]} wrapper
 * @param {string} project as named in vitest.config.mts
 * @returns {boolean}
 */
function passes(wrapper, project) {
  const report = env.TEST_REPORT
    ? ["--reporter=dot", "--reporter=json", `--outputFile=${env.TEST_REPORT}-${project}.json`]
    : [];
  const filtered = process.argv.length > 2 ? ["--passWithNoTests", ...process.argv.slice(2)] : [];
  const vitest = [
    process.execPath,
    "node_modules/vitest/vitest.mjs",
    "run",
    `--project=${project}`,
    ...report,
    ...filtered,
  ];
  const [command = "", ...args] = [...wrapper, ...vitest];
  return spawnSync(command, args, { cwd: ROOT, stdio: "inherit", env }).status === 0;
}

/** Third-party agents run in a network namespace that has only loopback, so they can reach nothing but our mocks. */
function offline() {
  if (process.platform !== "linux") return [];
  const ip = onPath("ip") ?? "/sbin/ip";
  const wrapper = ["unshare", "--map-root-user", "--net", "sh", "-c", '"$0" link set lo up && exec "$@"', ip];
  if (spawnSync("unshare", [...wrapper.slice(1), "true"]).status === 0) return wrapper;
  console.error("The agent tests need `unshare`, `ip` (iproute2) and unprivileged user namespaces.");
  process.exit(1);
}

const results = [passes([], "editor"), passes(offline(), "agents")];
process.exit(results.every(Boolean) ? 0 : 1);
