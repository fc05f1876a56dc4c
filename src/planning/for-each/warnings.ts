/** Reports something in a template's expansion that the user may not expect. The response shows it. */
export type Warn = (message: string) => void;

const SAMPLE_SIZE = 3;

/** Lists the first few names, and counts the rest. */
export function sampleOf(names: string[]): string {
  const shown = names.slice(0, SAMPLE_SIZE).map((name) => JSON.stringify(name));
  return shown.join(', ') + (names.length > SAMPLE_SIZE ? ` and ${names.length - SAMPLE_SIZE} more` : '');
}
