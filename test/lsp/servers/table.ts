// Every real language server, with a small project for it. Each is set up as nvim-lspconfig does, and kept off the network.
import { join } from "node:path";
import { CLANGD, LUA, PYRIGHT, type Server, TYPESCRIPT } from "../../support/lsp.ts";
import { ROOT } from "../../support/neovim.ts";

export interface Subject {
  servers: Server[];
  env?: Record<string, string>;
  /** A project with no errors and no warnings. */
  files: Record<string, string>;
  /** The file that the cases edit. It holds `good` once. */
  app: string;
  /** A file that declares `greet`, and holds that word once. `app` uses it. */
  lib?: string;
  good: string;
  /** A broken form of `good`, whose diagnostic quotes `name`. */
  bad(name: string): string;
  /** Starts a comment. */
  comment: string;
  /** New contents of config files, with which `app` has a diagnostic that matches `finds`. */
  config: { files: Record<string, string>; finds: RegExp };
  /** The server's own command line, which fails if the saved project has a problem. */
  checker?: string[];
  /** What the server cannot check before it is saved: any edit, or the effect of one on other files. */
  needsSaved?: "always" | "lib";
}

const tool = (name: string, path: string) => join(ROOT, ".tools", name, path);
const CALL = { good: "greet(12345)", bad: (name: string) => `greet(${name})` };

const tsconfig = (noImplicitAny: boolean) =>
  JSON.stringify({ compilerOptions: { noImplicitAny, noEmit: true, checkJs: true, lib: ["es2020"], types: [] } });

const typescript = (server: Server, compiler: string): Subject => ({
  servers: [server],
  files: {
    "tsconfig.json": tsconfig(false),
    "lib.ts": "export function greet(count: number): number {\n  return count + 1;\n}\n",
    "app.ts":
      'import { greet } from "./lib";\nexport function loose(any) {\n  return any;\n}\nexport function run(): number {\n  return greet(12345);\n}\n',
  },
  app: "app.ts",
  lib: "lib.ts",
  ...CALL,
  comment: "//",
  config: { files: { "tsconfig.json": tsconfig(true) }, finds: /implicitly has an 'any' type/ },
  checker: [compiler],
});

const TSC = tool("typescript-language-server", "node_modules/.bin/tsc");
const TSC_7 = tool("typescript-7", "node_modules/.bin/tsc");

const VTSLS: Server = {
  name: "vtsls",
  cmd: ["vtsls", "--stdio"],
  filetypes: ["typescript"],
  settings: { typescript: { disableAutomaticTypeAcquisition: true } },
};

const ESLINT: Server = {
  name: "eslint",
  cmd: ["vscode-eslint-language-server", "--stdio"],
  filetypes: ["javascript"],
  settings: {
    validate: "on",
    run: "onType",
    nodePath: tool("eslint", "node_modules"),
    experimental: { useFlatConfig: false },
    problems: { shortenToSingleLine: false },
    rulesCustomizations: [],
    workingDirectory: { mode: "location" },
    codeAction: { disableRuleComment: { enable: true, location: "separateLine" }, showDocumentation: { enable: true } },
  },
};

const eslintConfig = (rules: object) => `export default [{ rules: ${JSON.stringify({ "no-undef": 2, ...rules })} }];\n`;

const pyrightConfig = (more: object = {}) =>
  JSON.stringify({ typeCheckingMode: "standard", venvPath: ".", venv: ".venv", ...more });

export const SITE_PACKAGES = ".venv/lib/python3.11/site-packages";

const python = (servers: Server[], checker: string[], config?: Subject["config"]): Subject => ({
  servers,
  files: {
    "pyrightconfig.json": pyrightConfig(),
    "ruff.toml": 'lint.select = ["F"]\n',
    "ty.toml": '[rules]\ndivision-by-zero = "ignore"\n',
    ".gitignore": ".venv\n",
    ".venv/pyvenv.cfg": "home = /usr/bin\nversion = 3.11.0\n",
    [`${SITE_PACKAGES}/present.py`]: "",
    "lib.py": "def greet(count: int) -> int:\n    return count + 1\n",
    "app.py":
      "from lib import greet\n\n\ndef loose(any):\n    return any, 1 / 0\n\n\ndef run() -> int:\n    return greet(12345)\n",
  },
  app: "app.py",
  lib: "lib.py",
  ...CALL,
  comment: "#",
  config: config ?? {
    files: { "pyrightconfig.json": pyrightConfig({ reportMissingParameterType: "error" }) },
    finds: /annotation is missing/,
  },
  checker,
});

const forPython = (name: string, ...cmd: string[]): Server => ({ name, cmd, filetypes: ["python"] });

const CARGO = '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n';

const javaSettings = (unused: string) =>
  `eclipse.preferences.version=1\norg.eclipse.jdt.core.compiler.problem.unusedLocal=${unused}\n`;

const schema = (type: string) => JSON.stringify({ properties: { port: { type } }, additionalProperties: false });

export const SUBJECTS = {
  "typescript-language-server": typescript(TYPESCRIPT, TSC),
  vtsls: typescript(VTSLS, TSC),
  "TypeScript 7": typescript({ name: "tsgo", cmd: [TSC_7, "--lsp", "--stdio"], filetypes: ["typescript"] }, TSC_7),
  "eslint beside typescript-language-server": {
    servers: [{ ...TYPESCRIPT, filetypes: ["javascript"] }, ESLINT],
    files: {
      "tsconfig.json": tsconfig(false),
      "eslint.config.mjs": eslintConfig({}),
      "lib.js": "export function greet(count) {\n  return count + 1;\n}\n",
      "app.js":
        'import { greet } from "./lib";\nexport var loose = 1;\nexport function run() {\n  return greet(12345);\n}\n',
    },
    app: "app.js",
    lib: "lib.js",
    ...CALL,
    comment: "//",
    config: { files: { "eslint.config.mjs": eslintConfig({ "no-var": 2 }) }, finds: /Unexpected var/ },
    checker: ["sh", "-c", `eslint . && ${TSC}`],
  },
  pyright: python([PYRIGHT], ["pyright"]),
  basedpyright: python([forPython("basedpyright", "basedpyright-langserver", "--stdio")], ["basedpyright"]),
  "ruff beside pyright": python([PYRIGHT, forPython("ruff", "ruff", "server")], ["sh", "-c", "ruff check && pyright"], {
    files: { "ruff.toml": 'lint.select = ["F", "ANN001"]\n' },
    finds: /Missing type annotation/,
  }),
  ty: python([forPython("ty", "ty", "server")], ["ty", "check"], {
    files: { "ty.toml": '[rules]\ndivision-by-zero = "error"\n' },
    finds: /by zero/,
  }),
  gopls: {
    servers: [{ name: "gopls", cmd: ["gopls"], filetypes: ["go"] }],
    env: { GOPROXY: "off", GOTOOLCHAIN: "local", GOTELEMETRY: "off", GO_TELEMETRY_CHILD: "2", CGO_ENABLED: "0" },
    files: {
      "go.mod": "module example.test/app\n\ngo 1.22\n",
      "lib.go": "package app\n\nfunc greet(count int) int {\n\treturn count + 1\n}\n",
      "app.go": "package app\n\nfunc Run() int {\n\tfor range 3 {\n\t}\n\treturn greet(12345)\n}\n",
    },
    app: "app.go",
    lib: "lib.go",
    ...CALL,
    comment: "//",
    config: { files: { "go.mod": "module example.test/app\n\ngo 1.21\n" }, finds: /requires go1.22/ },
    checker: ["go", "vet", "./..."],
  },
  "rust-analyzer": {
    servers: [
      {
        name: "rust_analyzer",
        cmd: ["rust-analyzer"],
        filetypes: ["rust"],
        capabilities: { experimental: { serverStatusNotification: true } },
      },
    ],
    // Debian's toolchain, not the stubs of a rustup that may come first.
    env: { CARGO_NET_OFFLINE: "true", PATH: `/usr/bin:${process.env.PATH}` },
    files: {
      "Cargo.toml": CARGO,
      "src/words.rs": "pub fn greet(count: u32) -> u32 {\n    count + 1\n}\n",
      "src/lib.rs": "mod words;\n\npub fn run() -> u32 {\n    words::greet(12345)\n}\n",
    },
    app: "src/lib.rs",
    lib: "src/words.rs",
    ...CALL,
    comment: "//",
    config: {
      files: { "Cargo.toml": `${CARGO}\n[lints.rust]\nmissing_docs = "deny"\n` },
      finds: /missing documentation/,
    },
    checker: ["sh", "-c", 'cargo check --target-dir "$HOME/target"'],
    needsSaved: "always",
  },
  clangd: {
    servers: [{ ...CLANGD, cmd: ["clangd"] }],
    files: {
      "compile_flags.txt": "-xc\n",
      "lib.h": "static inline int greet(int count) {\n  return count + 1;\n}\n",
      "app.c": '#include "lib.h"\nint run(int unused) {\n  return greet(12345);\n}\n',
    },
    app: "app.c",
    lib: "lib.h",
    ...CALL,
    comment: "//",
    config: { files: { "compile_flags.txt": "-xc\n-Werror=unused-parameter\n" }, finds: /nused parameter/ },
    checker: ["clangd", "--check=app.c", "--tweaks=none"],
    needsSaved: "lib",
  },
  "lua-language-server": {
    servers: [LUA],
    files: {
      ".luarc.json": '{ "diagnostics.globals": ["Host"], "diagnostics.disable": ["lowercase-global"] }',
      "lib.lua": "function greet(count)\n  return count + 1\nend\n",
      "app.lua": "local function run()\n  return greet(12345)\nend\nreturn run, Host\n",
    },
    app: "app.lua",
    lib: "lib.lua",
    ...CALL,
    comment: "--",
    config: { files: { ".luarc.json": '{ "diagnostics.disable": ["lowercase-global"] }' }, finds: /Host/ },
    checker: ["sh", "-c", 'lua-language-server --check=. --logpath="$HOME/check" --metapath="$HOME/meta"'],
  },
  jdtls: {
    servers: [
      {
        name: "jdtls",
        cmd: ["sh", "-c", 'exec jdtls -data "$HOME/data" -configuration "$HOME/configuration"'],
        filetypes: ["java"],
        // As LazyVim has it. Without this, jdtls does not offer to update a class's users for a move.
        capabilities: {
          workspace: {
            applyEdit: true,
            workspaceEdit: { documentChanges: true, resourceOperations: ["create", "rename", "delete"] },
            fileOperations: { willRename: true, didRename: true },
          },
        },
        init_options: { settings: { java: { import: { maven: { enabled: false }, gradle: { enabled: false } } } } },
      },
    ],
    env: { CONDA_PREFIX: tool("jdtls", ""), JAVA_HOME: tool("jdtls", "lib/jvm") },
    files: {
      ".project": `<projectDescription><name>app</name>
        <buildSpec><buildCommand><name>org.eclipse.jdt.core.javabuilder</name></buildCommand></buildSpec>
        <natures><nature>org.eclipse.jdt.core.javanature</nature></natures></projectDescription>`,
      ".classpath": `<classpath><classpathentry kind="src" path="src"/><classpathentry kind="output" path="bin"/>
        <classpathentry kind="con" path="org.eclipse.jdt.launching.JRE_CONTAINER"/></classpath>`,
      ".settings/org.eclipse.jdt.core.prefs": javaSettings("ignore"),
      "src/Lib.java": "public class Lib {\n  static int greet(int count) {\n    return count + 1;\n  }\n}\n",
      "src/App.java": "public class App {\n  int run() {\n    int unused = 0;\n    return Lib.greet(12345);\n  }\n}\n",
    },
    app: "src/App.java",
    lib: "src/Lib.java",
    ...CALL,
    comment: "//",
    config: { files: { ".settings/org.eclipse.jdt.core.prefs": javaSettings("error") }, finds: /unused is not used/ },
  },
  "yaml-language-server": {
    servers: [
      {
        name: "yamlls",
        cmd: ["yaml-language-server", "--stdio"],
        filetypes: ["yaml"],
        settings: { yaml: { schemaStore: { enable: false, url: "" }, kubernetesCRDStore: { enable: false } } },
      },
    ],
    files: {
      "schema.json": schema("number"),
      "app.yaml": "# yaml-language-server: $schema=./schema.json\nport: 12345\n",
    },
    app: "app.yaml",
    good: "port: 12345",
    bad: (name) => `${name}: 12345`,
    comment: "#",
    config: { files: { "schema.json": schema("string") }, finds: /Expected "string"/ },
  },
  "bash-language-server": {
    servers: [{ name: "bashls", cmd: ["bash-language-server", "start"], filetypes: ["sh", "bash"] }],
    files: {
      ".shellcheckrc": "disable=SC2034\n",
      "lib.sh": "#!/bin/bash\ngreet=hello\n",
      "app.sh": '#!/bin/bash\nsource ./lib.sh\nunused=1\necho "$greet" 12345\n',
    },
    app: "app.sh",
    lib: "lib.sh",
    good: "12345",
    bad: (name) => `"$${name}"`,
    comment: "#",
    config: { files: { ".shellcheckrc": "" }, finds: /unused appears unused/ },
    checker: ["shellcheck", "--external-sources", "app.sh"],
    needsSaved: "lib",
  },
} satisfies Record<string, Subject>;

export type SubjectName = keyof typeof SUBJECTS;
