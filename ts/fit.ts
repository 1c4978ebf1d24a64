// How much of a text or a list fits in a number of bytes.

/** The longest start of `text` within `maxBytes` that ends on a whole character. */
export function truncate(text: string, maxBytes: number): string {
  if (text.length * 3 <= maxBytes) return text;
  return text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(maxBytes)).read);
}

/** `text`, or its start and an ellipsis. */
export function shorten(text: string, maxBytes: number): string {
  const start = truncate(text, maxBytes);
  return start === text ? text : `${start}…`;
}

/** The first of `items` that fit in `maxBytes` of JSON. */
export function within<Item>(items: Item[], maxBytes: number): Item[] {
  let bytes = 0;
  const firstTooMany = items.findIndex((item) => {
    bytes += Buffer.byteLength(JSON.stringify(item)) + 1;
    return bytes > maxBytes;
  });
  return firstTooMany < 0 ? items : items.slice(0, firstTooMany);
}
