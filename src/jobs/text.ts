/**
 * Shortens text to about `max` characters. It keeps both ends, because output starts with what ran and ends with the
 * result.
 */
export function truncate(text: string, max: number): string {
  if (text.length <= max) return text;
  const head = text.slice(0, Math.floor(max / 3));
  const tail = text.slice(text.length - (max - head.length));
  return `${head}\n[… ${text.length - max} characters left out …]\n${tail}`.toWellFormed();
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** A `JSON.stringify` replacer that sorts object keys, so that equal objects give equal JSON. */
export const sortKeys = (_name: string, value: unknown): unknown =>
  typeof value === 'object' && value !== null && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

/** Whether `paragraph` stands in `text` by itself, between blank lines. */
export const hasParagraph = (text: string, paragraph: string): boolean =>
  `\n\n${text}\n\n`.includes(`\n\n${paragraph}\n\n`);
