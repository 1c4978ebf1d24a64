// @needs yaml-language-server bash-language-server shellcheck
import { testServers } from "./suite.ts";

testServers("lua-language-server", "yaml-language-server", "bash-language-server");
