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

/** Shortens text to at most `maxLength` characters. It keeps the start, and ends with an ellipsis. */
export const shorten = (text: string, maxLength: number): string =>
  (text.length > maxLength ? `${text.slice(0, maxLength - 1)}…` : text).toWellFormed();

/** Lists the first `max` names and counts the rest, such as `a, b and 3 more`. */
export const listFirst = (names: string[], max: number): string =>
  names.slice(0, max).join(', ') + (names.length > max ? ` and ${names.length - max} more` : '');

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** A `JSON.stringify` replacer that sorts object keys, so that equal objects give equal JSON. */
export const sortKeys = (_name: string, value: unknown): unknown =>
  typeof value === 'object' && value !== null && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;

/** Whether `paragraph` stands in `text` by itself, between blank lines. */
export const hasParagraph = (text: string, paragraph: string): boolean =>
  `\n\n${text}\n\n`.includes(`\n\n${paragraph}\n\n`);

/** Lists paths for a message to a person or an agent. */
export const formatPaths = (paths: string[]): string => truncate(paths.join(', '), 2000);
