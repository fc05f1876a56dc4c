import { counted, oneLine } from '../client/format.ts';
import {
  flagKindsOf,
  formatCounts,
  formatDiffstat,
  formatFlag,
  formatResultCounts,
  formatUsage,
  formatWait,
  nameOf,
  stateOf,
} from '../client/summaries.ts';
import type { Batch, Job, JobResult } from '../jobs/job.ts';
import type { PublicationPlan, Part as PublishedPart } from '../jobs/publication.ts';
import { REMEDIES } from '../jobs/remedies.ts';
import { excerpt, formatToolCall, truncateLines } from './reply.ts';

export const formatShortWait = (job: Job): string => oneLine(formatWait(job), 400);

export const batchHeading = (batch: Batch): string =>
  `${batch.id}${batch.name === null ? '' : ` (${oneLine(batch.name, 100)})`}: ${stateOf(batch)}. ` +
  `Jobs: ${formatCounts(batch)}. Spent: ${formatUsage(batch.usage)}.` +
  (batch.counts.succeeded > 0 ? ` Results: ${formatResultCounts(batch.result_counts)}.` : '');

/** The long texts of a job, which the `read` tool returns in full. */
export const JOB_TEXTS = {
  result: ({ result }: Job): string => result?.text ?? '',
  data: ({ result }: Job): string => (result?.data ? JSON.stringify(result.data) : ''),
  flags: ({ result }: Job): string => result?.flags?.map(formatFlag).join('\n') ?? '',
  review: ({ result }: Job): string => result?.review?.reason ?? '',
  files: ({ result }: Job): string => result?.files.join('\n') ?? '',
  error: ({ last_error }: Job | Batch): string => last_error?.message ?? '',
};

type Part = keyof typeof JOB_TEXTS;

/** Low enough that a job's flags fit in one reply beside the longest preview of its result. */
const MAX_FLAG_CHARACTERS = 400;

/** Quotes the start of a text, followed by the `read` call that returns the rest. */
export function previewText(id: string, part: Part, text: string, budget: number): string[] {
  if (text === '' || budget === 0) return [];
  const { quoted, next: offset } = excerpt(text, 0, budget);
  if (offset === undefined) return [quoted];
  return [
    quoted,
    `${counted(text.length - offset, 'more character')}: ${formatToolCall('read', { id, part, offset })}`,
  ];
}

function summarizeResult(result: JobResult): string[] {
  const { files, diffstat, review } = result;
  const kinds = flagKindsOf(result);
  return [
    ...(files.length > 0 ? [`changed ${diffstat ? formatDiffstat(diffstat) : counted(files.length, 'file')}`] : []),
    ...(kinds.length > 0 ? [`flagged ${kinds.join(' and ')}`] : []),
    ...(result.flags ? [] : ['not checked for flags']),
    ...(review?.approved ? ['approved by review'] : []),
  ];
}

function jobStatusLine(job: Job): string {
  const { state, result, last_error } = job;
  if (job.waiting_on) return `${state}, ${formatShortWait(job)}`;
  if (state === 'running') return `running turn ${job.turns + 1}`;
  if (state === 'dead' && last_error) return `dead (${last_error.reason}). ${REMEDIES[last_error.reason].hint}`;
  return [state, ...(result ? summarizeResult(result) : [])].join(', ');
}

/** `data` takes the place of the answer, because it is what the job was asked for. */
function partsOf({ state, result }: Job): Part[] {
  if (state === 'dead') return ['error'];
  return [...(result?.flags?.length ? (['flags'] as const) : []), result?.data ? 'data' : 'result'];
}

/** Describes a job's status, with about `budget` characters of its result or error, and at most as many of its flags. */
export function describeJob(job: Job, budget: number): string {
  const previews = partsOf(job).flatMap((part) =>
    previewText(job.id, part, JOB_TEXTS[part](job), part === 'flags' ? Math.min(budget, MAX_FLAG_CHARACTERS) : budget),
  );
  return [`${nameOf(job)}: ${jobStatusLine(job)}`, ...previews].join('\n');
}

const WARNINGS_BUDGET = 2000;
const PARTS_BUDGET = 3000;

export function describeWarnings(warnings: string[]): string[] {
  const lines = warnings.map((warning) => `Warning: ${oneLine(warning, 600)}`);
  return truncateLines(lines, 'more warning', WARNINGS_BUDGET);
}

const describePart = ({ branch, job_ids, files, url, state, error }: PublishedPart): string =>
  `${oneLine(branch, 300)}: ${counted(job_ids.length, 'job')}, ${counted(files, 'file')}` +
  (url ? `, ${state}: ${oneLine(url, 300)}` : '') +
  (error ? `. ${oneLine(error, 300)}` : '');

export const describeParts = (heading: string, plan: PublicationPlan): string[] => [
  `${oneLine(heading, 300)}:`,
  ...truncateLines(plan.parts.map(describePart), 'more part', PARTS_BUDGET),
  ...describeWarnings(plan.warnings),
];
