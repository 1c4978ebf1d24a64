import * as z from "zod";
import { MAX_WAIT_MS } from "../../limits.ts";

/** Neovim's API takes 32-bit numbers. */
export const integer = z
  .int()
  .min(-(2 ** 31 - 1))
  .max(2 ** 31 - 1);
export const positive = integer.min(1);
export const offset = integer.min(0).optional();
export const waitMs = z.int().min(0).max(MAX_WAIT_MS).optional();
export const focus = z.boolean().default(true);

/** The things that tools name by a number. Such a number means something else in another Neovim. */
export type IdKind = "buffer" | "terminal" | "change";

/** An argument that is such a number. lua/mcp_server/server/restart_guard.lua refuses one from an earlier editor. */
export const idOf = (kind: IdKind) => positive.meta({ idOf: kind });

// The server's instructions explain these two sets once, so the tools do not each pay for it.

/** A buffer; with neither field, that of the user's window. */
export const BUF = { buffer_id: idOf("buffer").optional(), buffer_path: z.string().optional() };

export const CHANGE = { save: z.boolean().optional(), wait_ms: waitMs };
