import { sum } from '../jobs/collections.ts';
import type { Flag } from '../jobs/flags.ts';
import type { Batch, Diffstat, Job, JobResult, Usage } from '../jobs/job.ts';
import type { ResultCounts } from '../jobs/result-counts.ts';
import { JOB_STATES } from '../jobs/states.ts';
import { counted, formatCost, oneLine } from './format.ts';

export const nameOf = ({ id, key }: Job): string => (key === null ? id : `${oneLine(key, 200)} (${id})`);

export function formatUsage(usage: Usage): string {
  const { input_tokens, cache_write_tokens, output_tokens } = usage;
  return `${formatCost(usage)}, ${counted(input_tokens + cache_write_tokens + output_tokens, 'token')}`;
}

/** Names the model that an escalated job has moved to, because the job's own fields keep the one that it started on. */
export function formatEscalation({ provider, model, escalate = [], escalations = 0 }: Job): string | undefined {
  const choices = escalate.slice(0, escalations);
  if (choices.length === 0) return undefined;
  const now = choices.reduce((before, choice) => ({ ...before, ...choice }), { provider, model });
  return oneLine(`${now.provider}/${now.model}${now.effort ? `, with effort ${now.effort}` : ''}`, 300);
}

export function formatWait({ waiting_on, waiting_detail, wake_at, blocked_by }: Job): string {
  const others = blocked_by.length > 3 ? ` and ${blocked_by.length - 3} more` : '';
  return [
    waiting_on === 'paused' ? 'paused' : `waiting on ${waiting_on?.replaceAll('_', ' ')}`,
    blocked_by.length > 0 ? ` (${blocked_by.slice(0, 3).join(', ')}${others})` : '',
    wake_at ? ` until ${wake_at}` : '',
    waiting_detail ? `: ${waiting_detail}` : '',
  ].join('');
}

export const sizeOf = ({ counts }: Batch): number => sum(Object.values(counts));

export function stateOf({ state, paused, verifying }: Batch): string {
  if (state !== 'running') return state;
  return paused ? 'paused' : verifying ? 'verifying' : state;
}

export function formatCounts({ counts, waiting }: Batch): string {
  const waits = Object.entries(waiting)
    .filter(([, count]) => count)
    .map(([wait, count]) => `${count} on ${wait.replaceAll('_', ' ')}`);
  return JOB_STATES.filter((state) => counts[state] > 0)
    .map((state) =>
      state === 'queued' && waits.length > 0
        ? `${counts.queued} waiting (${waits.join(', ')})`
        : `${counts[state]} ${state}`,
    )
    .join(', ');
}

/** Says what a batch's successes are, such as `440 clean, 6 flagged, 3 changed nothing`. Empty if it has none. */
export const formatResultCounts = ({ clean, flagged, unchanged, unchecked }: ResultCounts): string =>
  Object.entries({
    clean,
    flagged,
    'changed nothing': unchanged,
    'not checked for flags (an older release ran them)': unchecked,
  })
    .flatMap(([label, count]) => (count > 0 ? `${count} ${label}` : []))
    .join(', ');

/** Counts jobs by kind of flag, such as `4 tests_weakened, 2 checks_changed`. */
export const formatFlagCounts = ({ by_flag }: ResultCounts): string =>
  Object.entries(by_flag)
    .flatMap(([kind, count]) => (count > 0 ? `${count} ${kind}` : []))
    .join(', ');

export const formatFlag = ({ kind, path, detail }: Flag): string =>
  [kind, ...(path === null ? [] : [oneLine(path, 200)]), oneLine(detail, 300)].join(': ');

export const flagKindsOf = ({ flags = [] }: JobResult): string[] => [...new Set(flags.map(({ kind }) => kind))];

export const formatDiffstat = ({ files, insertions, deletions }: Diffstat): string =>
  `${counted(files, 'file')}, +${insertions} -${deletions}`;
