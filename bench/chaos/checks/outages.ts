import type { Kind } from '../faults.ts';
import type { InjectedFault } from '../injector.ts';

export interface Span {
  from: number;
  to: number;
}

/** The time that a worker may take to reconnect, or to save a reply that it has just been sent. */
const REACTION_MS = 2000;
/** docs/failures.md promises that a shorter outage costs nothing. */
const HARMLESS_MS = 6000;

const ON_REDIS: Kind[] = ['kill Redis', 'kill Redis past the leases'];
const ON_WORKER: Kind[] = [
  'kill a worker',
  'freeze a worker',
  'freeze a worker past its lease',
  'freeze a worker of serve',
];

/**
 * The periods in which this worker may lose its calls in flight: it was killed, or could not reach Redis for long.
 * Faults in quick succession are merged, because the worker could save nothing between them.
 */
export function outagesOf(worker: string | undefined, faults: InjectedFault[]): Span[] {
  const spans: (Span & { isDeath: boolean })[] = [];
  const own = faults.filter(
    ({ kind, target }) => ON_REDIS.includes(kind) || (ON_WORKER.includes(kind) && target === worker),
  );
  for (const { kind, from, to } of own.toSorted((a, b) => a.from - b.from)) {
    const [last, isDeath] = [spans.at(-1), kind === 'kill a worker'];
    if (!last || from > last.to + REACTION_MS) spans.push({ from, to, isDeath });
    else Object.assign(last, { to: Math.max(last.to, to), isDeath: last.isDeath || isDeath });
  }
  return spans
    .filter(({ from, to, isDeath }) => isDeath || to - from > HARMLESS_MS)
    .map(({ from, to }) => ({ from: from - REACTION_MS, to }));
}
