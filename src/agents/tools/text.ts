/** What a tool may put in one result, before its notes. A result is paid for again on every later turn. */
export const PAGE_BYTES = 30_000;

export function shorten(text: string, maxLength: number): string {
  return (text.length > maxLength ? `${text.slice(0, maxLength - 1)}…` : text).toWellFormed();
}

/** As many of the first lines as fit in a page, and at most `maxLines`. */
export function firstPage(lines: string[], maxLines: number): string[] {
  let bytes = 0;
  return lines.slice(0, maxLines).filter((line) => (bytes += Buffer.byteLength(line) + 1) <= PAGE_BYTES);
}
