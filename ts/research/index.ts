// What ts/tools/research.ts loads on first use.
export { answer } from "./answer.ts";
export { cache } from "./chunks.ts";
export { analyze } from "./directory.ts";
export { checkHealth } from "./health.ts";
