export const FIRST_MODERN = "2026-07-28";
const VERSION_KEY = "io.modelcontextprotocol/protocolVersion";

/** From revision 2026-07-28 on there is no handshake: each request names its revision. */
export function isModern(message: unknown, versionHeader?: string): boolean {
  const meta = (message as { params?: { _meta?: Record<string, unknown> } } | null)?.params?._meta;
  return versionHeader === FIRST_MODERN || meta?.[VERSION_KEY] !== undefined;
}

export const loadModern = () => import("./sdk-v2.ts");
