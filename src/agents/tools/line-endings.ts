export function withLf(text: string): string {
  return text.replaceAll('\r\n', '\n');
}

/** Matches the line endings of a file. A lone CR counts only in a file with no LF, as on classic Mac OS. */
export function lineEndingPattern(file: string): RegExp {
  return file.includes('\n') ? /\r?\n/g : /\r\n?|\n/g;
}

/**
 * Converts `text` to the line endings of the `original` that it replaces, because models write LF or CRLF regardless of
 * the file. If `original` mixes endings, an unchanged line keeps its own, and a new line takes that of the line it
 * replaces.
 */
export function withEndingsOf(original: string, text: string): string {
  const pattern = lineEndingPattern(original);
  const endings = original.match(pattern);
  if (!endings) return text;
  if (endings.every((ending) => ending === endings[0])) return text.replace(pattern, endings[0]);

  const lines = text.split(pattern);
  const origins = alignLines(original.split(pattern), lines);
  const endingAt = (index: number) => endings[Math.min(origins[index] ?? 0, endings.length - 1)];
  return lines.map((line, index) => (index < lines.length - 1 ? line + endingAt(index) : line)).join('');
}

/**
 * Returns, for each line of `after`, the index of the line of `before` that it repeats or replaces. Between the common
 * prefix and suffix, equal lines are paired in order, because a full diff would take quadratic time on the worker's
 * main thread.
 */
function alignLines(before: string[], after: string[]): number[] {
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  while (head < shorter && before[head] === after[head]) head++;
  let tail = 0;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;

  const unpaired = new Map<string, number[]>(after.map((line) => [line, []]));
  const lastChanged = before.length - tail - 1;
  for (let index = lastChanged; index >= head; index--) unpaired.get(before[index] ?? '')?.push(index);

  let origin = head - 1;
  return after.map((line, index) => {
    if (index < head) return index;
    if (index >= after.length - tail) return index + before.length - after.length;
    origin = unpaired.get(line)?.pop() ?? Math.min(origin + 1, Math.max(lastChanged, 0));
    return origin;
  });
}
