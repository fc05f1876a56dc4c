import { counted, oneLine } from '../client/format.ts';
import { formatCounts, formatUsage, formatWait, nameOf, stateOf } from '../client/summaries.ts';
import type { Batch, Job } from '../jobs/job.ts';
import { REMEDIES } from '../jobs/remedies.ts';
import { callOf, excerpt } from './reply.ts';

export const briefWaitOf = (job: Job): string => oneLine(formatWait(job), 400);

export const headingOf = (batch: Batch): string =>
  `${batch.id}${batch.name === null ? '' : ` (${oneLine(batch.name, 100)})`}: ${stateOf(batch)}. ` +
  `Jobs: ${formatCounts(batch)}. Spent: ${formatUsage(batch.usage)}.`;

/** The long texts of a job, which `read` gives whole. */
export const TEXTS = {
  result: ({ result }: Job): string => result?.text ?? '',
  files: ({ result }: Job): string => result?.files.join('\n') ?? '',
  error: ({ last_error }: Job | Batch): string => last_error?.message ?? '',
};

/** The start of a text, and the call that gives the rest. */
export function openingOf(id: string, part: keyof typeof TEXTS, text: string, budget: number): string[] {
  if (text === '' || budget === 0) return [];
  const { quoted, next: offset } = excerpt(text, 0, budget);
  if (offset === undefined) return [quoted];
  return [quoted, `${counted(text.length - offset, 'more character')}: ${callOf('read', { id, part, offset })}`];
}

function gistOf(job: Job): string {
  const { state, result, last_error } = job;
  if (job.waiting_on) return `${state}, ${briefWaitOf(job)}`;
  if (state === 'running') return `running turn ${job.turns + 1}`;
  if (state === 'dead' && last_error) return `dead of ${last_error.reason}. ${REMEDIES[last_error.reason].hint}`;
  return result?.files.length ? `${state}, changed ${counted(result.files.length, 'file')}` : state;
}

/** What a job came to, with about `budget` characters of its result or its error. */
export function describeJob(job: Job, budget: number): string {
  const part = job.state === 'dead' ? 'error' : 'result';
  return [`${nameOf(job)}: ${gistOf(job)}`, ...openingOf(job.id, part, TEXTS[part](job), budget)].join('\n');
}
