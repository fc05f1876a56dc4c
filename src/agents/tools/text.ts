/** What a tool may put in one result, before its notes. A result is paid for again on every later turn. */
export const PAGE_BYTES = 30_000;

/** How much of a file `isBinary` looks at. */
export const SNIFF_BYTES = 8000;

/** Git's own test: a NUL near the start. */
export function isBinary(start: Buffer): boolean {
  return start.subarray(0, SNIFF_BYTES).includes(0);
}

export function shorten(text: string, maxLength: number): string {
  return (text.length > maxLength ? `${text.slice(0, maxLength - 1)}…` : text).toWellFormed();
}

/** As many of the first lines as fit in a page, and at most `maxLines`. */
export function firstPage(lines: string[], maxLines: number): string[] {
  let bytes = 0;
  return lines.slice(0, maxLines).filter((line) => (bytes += Buffer.byteLength(line) + 1) <= PAGE_BYTES);
}
