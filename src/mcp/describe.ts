import { counted, oneLine } from '../client/format.ts';
import { formatCounts, formatUsage, formatWait, nameOf, stateOf } from '../client/summaries.ts';
import type { Batch, Job } from '../jobs/job.ts';
import { REMEDIES } from '../jobs/remedies.ts';
import { excerpt, formatToolCall } from './reply.ts';

export const formatShortWait = (job: Job): string => oneLine(formatWait(job), 400);

export const batchHeading = (batch: Batch): string =>
  `${batch.id}${batch.name === null ? '' : ` (${oneLine(batch.name, 100)})`}: ${stateOf(batch)}. ` +
  `Jobs: ${formatCounts(batch)}. Spent: ${formatUsage(batch.usage)}.`;

/** The long texts of a job, which the `read` tool returns in full. */
export const JOB_TEXTS = {
  result: ({ result }: Job): string => result?.text ?? '',
  files: ({ result }: Job): string => result?.files.join('\n') ?? '',
  error: ({ last_error }: Job | Batch): string => last_error?.message ?? '',
};

/** Quotes the start of a text, followed by the `read` call that returns the rest. */
export function previewText(id: string, part: keyof typeof JOB_TEXTS, text: string, budget: number): string[] {
  if (text === '' || budget === 0) return [];
  const { quoted, next: offset } = excerpt(text, 0, budget);
  if (offset === undefined) return [quoted];
  return [
    quoted,
    `${counted(text.length - offset, 'more character')}: ${formatToolCall('read', { id, part, offset })}`,
  ];
}

function jobStatusLine(job: Job): string {
  const { state, result, last_error } = job;
  if (job.waiting_on) return `${state}, ${formatShortWait(job)}`;
  if (state === 'running') return `running turn ${job.turns + 1}`;
  if (state === 'dead' && last_error) return `dead (${last_error.reason}). ${REMEDIES[last_error.reason].hint}`;
  return result?.files.length ? `${state}, changed ${counted(result.files.length, 'file')}` : state;
}

/** Describes a job's status, with about `budget` characters of its result or error. */
export function describeJob(job: Job, budget: number): string {
  const part = job.state === 'dead' ? 'error' : 'result';
  return [`${nameOf(job)}: ${jobStatusLine(job)}`, ...previewText(job.id, part, JOB_TEXTS[part](job), budget)].join(
    '\n',
  );
}
