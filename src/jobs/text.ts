/** Shortens text to about `max` characters. It keeps both ends: the start says what ran, and the end how it went. */
export function truncate(text: string, max: number): string {
  if (text.length <= max) return text;
  const head = text.slice(0, Math.floor(max / 3));
  const tail = text.slice(text.length - (max - head.length));
  return `${head}\n[… ${text.length - max} characters left out …]\n${tail}`.toWellFormed();
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** For `JSON.stringify`, so that the order in which fields were written makes no difference. */
export const sortKeys = (_name: string, value: unknown): unknown =>
  typeof value === 'object' && value !== null && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;
