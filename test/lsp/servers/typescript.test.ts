// @needs vtsls typescript-7 eslint
import { testServers } from "./suite.ts";

testServers("typescript-language-server", "vtsls", "TypeScript 7", "eslint beside typescript-language-server");
