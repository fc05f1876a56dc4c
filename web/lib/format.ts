import { oneLine, timeSpan } from '../../src/client/format.ts';
import type { Batch, Job, Usage } from '../api/types.ts';

export { counted, dollars, formatCost, oneLine, printable } from '../../src/client/format.ts';

const COMPACT = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const PERCENT = new Intl.NumberFormat('en', { style: 'percent', maximumFractionDigits: 1 });
const DATE_TIME = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

export const whole = (count: number): string => Math.round(count).toLocaleString('en');
export const compact = (count: number): string => (Math.abs(count) < 10_000 ? whole(count) : COMPACT.format(count));
export const percent = (share: number | null): string => (share === null ? 'n/a' : PERCENT.format(share));
export const duration = (ms: number): string => timeSpan(Math.max(0, ms) / 1000);
export const dateTime = (time: string | number): string => DATE_TIME.format(new Date(time));

/** `rate_limit` as `Rate limit`. */
export const label = (name: string): string => name.charAt(0).toUpperCase() + name.slice(1).replaceAll('_', ' ');

export const waitLabel = (wait: string): string => (wait === 'paused' ? 'Paused' : label(`waiting on ${wait}`));

/** The tokens that count against a budget: all except cache reads. */
export const tokensOf = (usage: Usage): number => usage.input_tokens + usage.cache_write_tokens + usage.output_tokens;

export const jobName = ({ key, prompt }: Job): string => oneLine(key ?? prompt.slice(0, 1000), key ? 300 : 120);
export const batchName = ({ name, id }: Batch): string => oneLine(name ?? id, 120);
