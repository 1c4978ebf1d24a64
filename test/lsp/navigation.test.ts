import { symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { startEditor } from "../support/editor.ts";
import { enabled, LUA, PYRIGHT, scripted, started, TSCONFIG, TYPESCRIPT, whileHeld } from "../support/lsp.ts";

const files = {
  "tsconfig.json": TSCONFIG,
  "shape.ts": `export interface Shape {
  area(): number;
}
/** Twice the number. */
export function double(n: number) {
  const result = n * 2;
  return result;
}
`,
  "square.ts": `import { double, type Shape } from "./shape";
export class Square implements Shape {
  area() {
    const s = "😀é"; return double(s.length);
  }
}
export const one: Shape = new Square();
`,
  "secret.ts": 'import { double } from "./shape";\nexport const password = double(7);\n',
  "user.ts": 'import { password } from "./secret";\nconsole.log(password);\n',
};

const places = ({ items }: { items: { path: string; line: number }[] }) =>
  items.map(({ path, line }) => `${path.split("/").pop()}:${line}`);

describe("with TypeScript", () => {
  test("every kind of location is found, from a cold start and in files that are not open", async () => {
    const { agent, project } = await startEditor({ files, init: enabled(TYPESCRIPT) });
    const find = (kind: string, buffer_path: string, symbol: string, line?: number) =>
      agent.json("find_locations", { kind, buffer_path, symbol, line });
    const references = await find("references", "shape.ts", "double");
    expect(places(references)).toEqual(["secret.ts:1", "secret.ts:2", "shape.ts:5", "square.ts:1", "square.ts:4"]);
    expect(references.items[4]).toEqual({
      path: project.path("square.ts"),
      line: 4,
      column: Buffer.byteLength('    const s = "😀é"; return ') + 1,
      text: 'const s = "😀é"; return double(s.length);',
    });
    expect(places(await find("definition", "square.ts", "double", 4))).toEqual(["shape.ts:5"]);
    expect(places(await find("declaration", "square.ts", "double", 4))).toEqual(["shape.ts:5"]);
    expect(places(await find("type_definition", "square.ts", "one"))).toEqual(["shape.ts:1"]);
    expect(places(await find("implementation", "shape.ts", "Shape.area"))).toEqual(["square.ts:3"]);
    expect(places(await find("incoming_calls", "shape.ts", "double"))).toEqual(["secret.ts:2", "square.ts:4"]);
    expect(places(await find("outgoing_calls", "square.ts", "Square.area"))).toEqual(["shape.ts:5"]);
    const rest = { kind: "references", buffer_path: "shape.ts", symbol: "double", offset: 4 };
    expect(places(await agent.json("find_locations", rest))).toEqual(["square.ts:4"]);
    expect(await agent.json("list_buffers")).toHaveLength(1);
  });

  test("hover and symbols, by name, by column and at the cursor", async () => {
    const { agent, nvim, project } = await startEditor({ files, open: ["shape.ts"], init: started(TYPESCRIPT) });
    expect(await agent.ok("get_hover", { symbol: "double" })).toMatch(/double\(n: number\): number[\s\S]*Twice/);
    expect(await agent.ok("get_hover", { line: 6, column: 9 })).toContain("const result: number");
    await nvim.type("1G$b");
    expect(await agent.ok("get_hover")).toContain("interface Shape");
    expect(await agent.ok("get_hover", { line: 3 })).toMatch(/knows nothing|Shape/);
    const path = project.path("shape.ts");
    expect((await agent.json("get_symbols")).items).toEqual([
      { name: "Shape", kind: "interface", path, line: 1, end_line: 3 },
      { name: "area", kind: "method", path, line: 2, end_line: 2, container: "Shape" },
      { name: "double", kind: "function", path, line: 5, end_line: 8 },
    ]);
    expect(places(await agent.json("get_symbols", { query: "Square" }))).toEqual(["square.ts:2"]);

    expect(await agent.fails("NOT_FOUND", "get_hover", { symbol: "doubl" })).toContain("Similar: double");
    expect(await agent.fails("NOT_FOUND", "get_hover", { line: 1, symbol: "double" })).toContain("1: export interface");
    await agent.fails("INVALID_ARGUMENT", "get_hover", { line: 99 });
    await agent.fails("INVALID_ARGUMENT", "get_hover", { line: 1, column: 99 });
    await agent.fails("INVALID_ARGUMENT", "get_hover", { column: 1 });
    await agent.fails("INVALID_ARGUMENT", "get_hover", { buffer_path: "square.ts" });
  });

  test("nothing comes from a file that deny or roots keeps from the agent", async () => {
    const { agent, nvim, project } = await startEditor({ files, open: ["shape.ts"], init: started(TYPESCRIPT) });
    await nvim.set("deny", ["secret.ts"]);
    for (const kind of ["references", "incoming_calls"]) {
      const { text, notices } = await agent.call("find_locations", { kind, symbol: "double" });
      expect(text).toContain("square.ts");
      expect(text).not.toMatch(/secret|password/);
      expect(notices).toContain("left out");
    }
    expect(await agent.ok("get_symbols", { query: "password" })).not.toContain("secret.ts");
    await agent.fails("PATH_NOT_ALLOWED", "get_symbols", { buffer_path: "secret.ts" });
    await agent.fails("PATH_NOT_ALLOWED", "get_hover", { buffer_path: "user.ts", line: 2, symbol: "password" });

    const length = { kind: "definition", buffer_path: "square.ts", line: 4, symbol: "s.length" };
    expect(places(await agent.json("find_locations", length))[0]).toMatch(/^lib\.es5\.d\.ts/);
    await nvim.set("roots", [project.project]);
    expect(await agent.json("find_locations", length)).toEqual({ items: [], omitted: 0 });
    await agent.fails("PATH_NOT_ALLOWED", "get_hover", { ...length, kind: undefined });
    await nvim.set("roots", [project.path("shape.ts")]);
    expect(await agent.json("get_symbols", { query: "Square" })).toEqual({ items: [], omitted: 0 });
  });
});

test.each([
  [
    "pyright",
    PYRIGHT,
    "lib.py",
    "def greet(): pass\n",
    "app.py",
    'from lib import greet\ns = "😀é"; greet()\n',
    [1, 2],
  ],
  ["lua-language-server", LUA, "lib.lua", "function greet() end\n", "app.lua", '\nlocal s = "😀é"; greet()\n', [2]],
])(
  "%s finds references in a file that is not open, from a cold start",
  async (_, server, lib, one, app, two, lines) => {
    const { agent } = await startEditor({ files: { [lib]: one, [app]: two }, init: enabled(server) });
    const references = await agent.json("find_locations", { kind: "references", buffer_path: lib, symbol: "greet" });
    expect(places(references)).toEqual([...lines.map((line) => `${app}:${line}`), `${lib}:1`]);
    const use = { buffer_path: app, line: 2, symbol: "greet" };
    expect(places(await agent.json("find_locations", { kind: "definition", ...use }))).toEqual([`${lib}:1`]);
    expect(await agent.ok("get_hover", use)).toContain("greet(");
    expect(places(await agent.json("get_symbols", { query: "greet" }))).toContain(`${lib}:1`);
  },
);

test.each([
  ["utf-8", 20],
  ["utf-16", 17],
  ["utf-32", 16],
])("positions are right for a server that counts in %s", async (encoding, units) => {
  const server = scripted(`return {
    capabilities: { positionEncoding: "${encoding}", definitionProvider: true },
    "textDocument/definition": ({ textDocument: { uri }, position }) =>
      position.character === ${units} ? { uri, range: server.range(0, ${units}, ${units + 3}) } : null,
  }`);
  const { agent } = await startEditor({ files: { "a.txt": 'const s = "😀é"; foo()\n' }, init: started(server) });
  const found = await agent.json("find_locations", {
    kind: "definition",
    buffer_path: "a.txt",
    line: 1,
    symbol: "foo",
  });
  expect(found.items).toMatchObject([{ line: 1, column: 21 }]);
});

const hovering = (answer: string, name?: string) =>
  scripted(
    `return { capabilities: { hoverProvider: true }, async "textDocument/hover"({ textDocument, position }) { ${answer} } }`,
    name,
  );
const text = { files: { "a.txt": "one two\n" }, open: ["a.txt"] };

test("of two servers, one of them silent, the other answers", async () => {
  const init = started(hovering("await server.never()", "silent"), hovering('return { contents: "known" }'));
  const { agent } = await startEditor({ ...text, init });
  await expect
    .poll(() => agent.call("get_hover"))
    .toEqual({ text: "known", notices: "silent did not answer in time." });
});

test("a position follows its symbol when the user types while the server answers", async () => {
  const init = started(hovering("await server.hold(); return { contents: 'at ' + position.character }"));
  const { agent, nvim } = await startEditor({ ...text, init });
  const answer = agent.ok("get_hover", { line: 1, symbol: "two" });
  await whileHeld(nvim, () => nvim.type("Izero <Esc>"));
  expect(await answer).toBe("at 9");
});

test("a server's failure, its death and a method that it lacks are each named", async () => {
  const answer = 'if (position.character) process.exit(0); throw new Error("no index")';
  const { agent } = await startEditor({ ...text, init: started(hovering(answer)) });
  expect(await agent.fails("EDITOR_ERROR", "get_hover")).toContain("no index");
  expect(await agent.fails("NO_LANGUAGE_SERVER", "find_locations", { kind: "references" })).toContain("does not offer");
  expect(await agent.fails("EDITOR_ERROR", "get_hover", { line: 1, symbol: "two" })).toContain("has stopped");
});

test("a link to a secret, an escaped name and a URL that a server gives are all left out", async () => {
  const server = scripted(`
    const places = ["link.txt", "%2Eenv", "sub/../.env", "a.txt"].map(server.uri).concat("term://true")
      .map((uri) => ({ uri, range: server.range(0, 0, 3) }));
    return {
      capabilities: { referencesProvider: true, workspaceSymbolProvider: true },
      "textDocument/references": () => places,
      "workspace/symbol": () => places.map((location) => ({ name: "one", kind: 12, location })),
    }`);
  const files = { ...text.files, ".env": "secret\n" };
  const { agent, project } = await startEditor({ ...text, files, init: started(server) });
  symlinkSync(".env", project.path("link.txt"));
  expect(places(await agent.json("find_locations", { kind: "references" }))).toEqual(["a.txt:1"]);
  expect(places(await agent.json("get_symbols", { query: "one" }))).toEqual(["a.txt:1"]);
});

test("the nine tools take at most 6,000 bytes of the tool list", async () => {
  const { agent } = await startEditor({ options: { tools: ["lsp"] } });
  const { tools } = await agent.client.listTools();
  expect(tools).toHaveLength(9);
  expect(Buffer.byteLength(JSON.stringify(tools))).toBeLessThanOrEqual(6000);
});
