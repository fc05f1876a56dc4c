import { listFirst } from '../../jobs/text.ts';

/** Reports something in a template's expansion that the user may not expect. The response shows it. */
export type Warn = (message: string) => void;

const SAMPLE_SIZE = 3;

/** Quotes the first few names, and counts the rest. */
export function sampleOf(names: string[]): string {
  const quoted = names.map((name) => JSON.stringify(name));
  return listFirst(quoted, SAMPLE_SIZE);
}
