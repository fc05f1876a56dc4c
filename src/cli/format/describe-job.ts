import { counted, indent, oneLine } from '../../client/format.ts';
import {
  flagKindsOf,
  formatDiffstat,
  formatEscalation,
  formatFlag,
  formatUsage,
  formatWait,
  nameOf,
} from '../../client/summaries.ts';
import { findErrorLine } from '../../jobs/error-line.ts';
import type { Job, JobResult } from '../../jobs/job.ts';
import { table, toJson } from './output.ts';

function detailOf(job: Job): string {
  if (job.waiting_on) return formatWait(job);
  if (job.state === 'dead' && job.last_error)
    return `${job.last_error.reason}: ${findErrorLine(job.last_error.message).text}`;
  if (job.state === 'running') return `turn ${job.turns + 1}${job.progress ? `: ${job.progress.next_action}` : ''}`;
  return job.result?.text ?? '';
}

export const jobTable = (jobs: Job[]): string[] =>
  table([
    ['JOB', 'KEY', 'STATE', 'FLAGS', 'DETAIL'],
    ...jobs.map((job) => [
      job.id,
      oneLine(job.key ?? '', 60),
      job.state,
      job.result ? flagKindsOf(job.result).join(', ') : '',
      oneLine(detailOf(job), 160),
    ]),
  ]);

function formatChanges({ files, diffstat, by_transform }: JobResult): string {
  if (files.length === 0) return 'nothing';
  return `${diffstat ? formatDiffstat(diffstat) : counted(files.length, 'file')}${by_transform ? ', by its transform alone' : ''}`;
}

function describeResult({ text, flags = [], review, data }: JobResult): string[] {
  const sections = {
    Flags: flags.map(formatFlag).join('\n'),
    [review?.approved ? 'Review (approved)' : 'Review (rejected)']: review && (review.reason || 'No reason was given.'),
    Result: text,
    Data: data && toJson(data),
  };
  return Object.entries(sections).flatMap(([title, body]) => (body ? ['', `${title}:`, indent(body)] : []));
}

export function describeJob(job: Job): string[] {
  const { result, progress, last_error, review_usage } = job;
  const escalation = formatEscalation(job);
  const facts: [string, string | false | null | undefined][] = [
    ['State', job.waiting_on ? `${job.state}, ${formatWait(job)}` : job.state],
    ['Batch', job.batch_id],
    ['Parent', job.parent_id],
    ['Prompt', oneLine(job.prompt, 200)],
    ['Agent', `${job.agent}, on ${job.model}${escalation ? `, and then escalated to ${escalation}` : ''}`],
    ['Branch', job.branch && `${job.branch} in ${job.repo}`],
    ['Commit', result?.commit],
    ['Changed', result && formatChanges(result)],
    ['Flags', result && !result.flags && 'not checked (an older release ran the job)'],
    ['Spent', `${formatUsage(job.usage)}, ${counted(job.turns, 'turn')}`],
    ['Review', review_usage && `${formatUsage(review_usage)} of that`],
    ['Failed', job.failed_attempts > 0 && `${job.failed_attempts} of ${counted(job.max_attempts, 'attempt')}`],
    ['Doing', !result && progress && oneLine(progress.next_action, 200)],
  ];
  return [
    nameOf(job),
    ...facts.flatMap(([label, text]) => (text ? [`  ${label.padEnd(8)}${text}`] : [])),
    ...(result ? describeResult(result) : []),
    ...(last_error && !result ? ['', `Last error (${last_error.reason}):`, indent(last_error.message)] : []),
  ];
}
