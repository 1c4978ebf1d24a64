// @needs gopls rust-analyzer clangd jdtls
import { testServers } from "./suite.ts";

testServers("gopls", "rust-analyzer", "clangd", "jdtls");
