// @needs basedpyright ruff ty
import { testServers } from "./suite.ts";

testServers("pyright", "basedpyright", "ruff beside pyright", "ty");
