/** The size limit of a tool result, not counting its notes. A result is billed again on every later turn. */
export const PAGE_BYTES = 30_000;

/** Returns the leading lines that fit in `PAGE_BYTES`, up to `maxLines`. */
export function firstPage(lines: string[], maxLines: number): string[] {
  let bytes = 0;
  return lines.slice(0, maxLines).filter((line) => (bytes += Buffer.byteLength(line) + 1) <= PAGE_BYTES);
}
