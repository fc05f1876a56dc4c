export const whole = (value: number): string => Math.round(value).toLocaleString('en');

export const mebibytes = (bytes: number): string => `${(bytes / 2 ** 20).toFixed(1)} MiB`;

/** Takes the higher of two middle values, so that the result is a real measurement. */
export const median = (values: number[]): number => values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

export async function millisecondsFor(work: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await work();
  return performance.now() - startedAt;
}

/** Markdown that also lines up in a terminal. */
export function table(headings: string[], body: string[][]): string {
  const widths = headings.map((heading, at) =>
    Math.max(heading.length, ...body.map((cells) => cells[at]?.length ?? 0)),
  );
  const rule = widths.map((width, at) => (at === 0 ? '' : ':').padStart(width, '-'));
  const pad = (text: string, at: number): string => text[at === 0 ? 'padEnd' : 'padStart'](widths[at] ?? 0);
  return [headings, rule, ...body].map((cells) => `| ${cells.map(pad).join(' | ')} |`).join('\n');
}
