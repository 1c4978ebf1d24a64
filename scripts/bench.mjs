// `npm run bench`. Its arguments name the sections to run; without any, all run.
import { runTypeScript } from "./run-typescript.mjs";
import { setUpTests } from "./test-setup.mjs";

await runTypeScript("test/bench/bench.ts", process.argv.slice(2), setUpTests());
