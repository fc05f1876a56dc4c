import { groupBy } from '../jobs/collections.ts';
import { totalTokens } from '../jobs/usage.ts';
import type { Call } from './calls.ts';
import type { Cause } from './endings.ts';
import type { Span, Transcript } from './transcript.ts';

/** An `empty` subagent stopped before it used any tokens, so it lost no work. */
export type Outcome = 'completed' | 'cut_off' | 'empty' | 'running';

export interface Subagent {
  transcript: Transcript;
  outcome: Outcome;
  cause: Cause | undefined;
  start: number;
  end: number;
  /** Whether it started from nothing on a task that an earlier subagent was cut off from. */
  isRepeat: boolean;
  /** Whether it is the last try at a task that no subagent has finished since. */
  isLeftUndone: boolean;
}

/** An unfinished subagent that wrote a line this recently may still be at work. */
const RUNNING_MS = 10 * 60_000;

/** Returns the subagents in the order in which they started. */
export function judgeSubagents(transcripts: Transcript[], calls: Iterable<Call>, now: number): Subagent[] {
  const withUsage = new Set<Transcript>();
  for (const call of calls) if (totalTokens(call) > 0) withUsage.add(call.transcript);
  const killTimes = new Map(transcripts.flatMap((it) => (it.kind === 'session' ? [[it.session, it.killTimes]] : [])));

  function judge(transcript: Transcript): Subagent {
    const { spans, session } = transcript;
    const [start, end] = [spans[0]?.[0] ?? 0, spans.at(-1)?.[1] ?? 0];
    const isKilled = (at: number): boolean => at >= end && at < end + RUNNING_MS;
    const wasKilled = transcript.ending === 'unfinished' && killTimes.get(session)?.some(isKilled);
    const ending = wasKilled ? 'interrupted' : transcript.ending;
    const subagent = { transcript, cause: undefined, start, end, isRepeat: false, isLeftUndone: false };
    if (ending === 'completed') return { ...subagent, outcome: ending };
    if (ending === 'unfinished' && Math.abs(now - end) < RUNNING_MS) return { ...subagent, outcome: 'running' };
    return { ...subagent, outcome: withUsage.has(transcript) ? 'cut_off' : 'empty', cause: ending };
  }

  const subagents = transcripts
    .filter(({ kind }) => kind === 'subagent')
    .map(judge)
    .sort((a, b) => a.start - b.start);
  // A fork's first message is its parent's, and not its task.
  const withTasks = subagents.filter(({ transcript }) => transcript.taskDigest && !transcript.hasParentHistory);
  for (const tries of groupBy(withTasks, ({ transcript }) => transcript.project + transcript.taskDigest).values())
    markTries(tries);
  return subagents;
}

/** Each cut-off try is repeated at most once, so a task that is simply given often does not count. */
function markTries(tries: Subagent[]): void {
  const unrepeated: Subagent[] = [];
  for (const current of tries.filter(({ outcome }) => outcome !== 'empty')) {
    const earlier = unrepeated.findIndex(({ end }) => end <= current.start);
    current.isRepeat = earlier !== -1;
    if (current.isRepeat) unrepeated.splice(earlier, 1);
    if (current.outcome === 'cut_off') unrepeated.push(current);
  }
  const last = tries.at(-1);
  const isDone = ({ cause, end }: Subagent): boolean => cause === undefined && end >= (last?.start ?? 0);
  if (last) last.isLeftUndone = !tries.some(isDone);
}

/** The most spans that overlap. One that starts as another ends does not overlap it. */
export function peakOverlap(spans: Span[]): number {
  const changes = spans.flatMap(([start, end]) => [
    { at: start, by: 1 },
    { at: Math.max(end, start + 1), by: -1 },
  ]);
  let [running, peak] = [0, 0];
  for (const { by } of changes.sort((a, b) => a.at - b.at || a.by - b.by)) peak = Math.max(peak, (running += by));
  return peak;
}
