// `npm run pictures`: makes the README's pictures again, from the screen of a real Neovim.
import { loopbackOnly } from "./run.mjs";
import { runTypeScript } from "./run-typescript.mjs";
import { setUpTests } from "./test-setup.mjs";

await runTypeScript("test/pictures/pictures.ts", [], setUpTests([], "0.11"), loopbackOnly({ required: false }));
