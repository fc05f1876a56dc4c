/** Shortens text to about `max` characters. It keeps both ends: the start says what ran, and the end how it went. */
export function clip(text: string, max: number): string {
  if (text.length <= max) return text;
  const head = text.slice(0, Math.floor(max / 3));
  const tail = text.slice(text.length - (max - head.length));
  return `${head}\n[… ${text.length - max} characters left out …]\n${tail}`.toWellFormed();
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
