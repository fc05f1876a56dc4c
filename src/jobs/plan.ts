import { z } from 'zod';
import { sumBy } from './collections.ts';
import { ScopeLockIndex } from './scope/lock-index.ts';
import { prefixOf } from './scope/pattern.ts';
import { scopeLocksOf } from './scope/scope.ts';
import { type JobSpec, jobSpecSchema } from './submission.ts';

export const planSchema = z.object({
  dry_run: z.literal(true),
  jobs: z.array(jobSpecSchema),
  longest_chain: z.array(z.string()).describe('Jobs that must run one after another: their keys, or `#position`'),
  max_parallel: z.int().describe('The most jobs that could run at once, if all took equally long'),
  bottlenecks: z
    .array(z.object({ path: z.string(), jobs: z.int() }))
    .describe('The paths and locks that make jobs wait, worst first'),
  suggested_concurrency: z.int().describe('Enough slots that the longest chain determines the duration'),
  cost: z
    .object({ low_usd: z.number(), high_usd: z.number(), past_jobs: z.int() })
    .nullable()
    .describe('The total if each job costs the 10th or the 90th percentile of recent jobs on its model'),
  warnings: z.array(z.string()).describe('Problems that would make the batch fail or run slowly, each with its fix'),
});
export type Plan = z.infer<typeof planSchema>;

const MAX_BOTTLENECKS = 10;

/**
 * A job placed in the earliest round in which it could run. `after` is the job that keeps it out of an earlier round.
 */
interface Step {
  name: string;
  round: number;
  after?: Step;
}

export interface Rounds {
  /** The positions of the jobs that wait for no other job, in order. */
  firstRound: number[];
  /** The number of jobs in each round. */
  widths: number[];
  /** The names of the longest chain's jobs. */
  chain: string[];
  /** The number of jobs that each path or lock makes wait. */
  delayedBy: Map<string, number>;
}

/** Simulates a batch as if every job took one round and slots were unlimited. `order` comes from `orderJobs`. */
export function simulateRounds(jobs: JobSpec[], order: number[]): Rounds {
  const firstRound: number[] = [];
  const byKey = new Map<string | undefined, Step>();
  const lockHolders = new Map<string, Step>();
  const scopes = new Map<string, ScopeLockIndex<Step>>();
  const delayedBy = new Map<string, number>();
  const widths: number[] = [];
  let stage: number | undefined;
  let deepest: Step | undefined;
  let barrier: Step | undefined;

  for (const position of order) {
    const job = jobs[position] as JobSpec;
    if ((job.stage ?? 0) !== stage) [stage, barrier] = [job.stage ?? 0, deepest];
    const branch = `${job.repo}\0${job.branch}`;
    const index = scopes.get(branch) ?? new ScopeLockIndex<Step>();
    const scopeLocks = job.repo && job.scope ? scopeLocksOf(job.scope) : [];

    let after: Step | undefined = barrier;
    let cause: string | undefined;
    const waitFor = (other: Step | undefined, why?: string): void => {
      if (other && other.round > (after?.round ?? -1)) [after, cause] = [other, why];
    };
    for (const key of job.depends_on ?? []) waitFor(byKey.get(key));
    for (const lock of job.locks ?? []) waitFor(lockHolders.get(lock), lock);
    for (const own of scopeLocks) {
      // The wider scope is reported as the bottleneck, because it is the one that makes the other jobs wait.
      for (const { lock: other, holder } of index.collisions(own))
        waitFor(holder, prefixOf(other.pattern).length < prefixOf(own.pattern).length ? other.entry : own.entry);
    }

    const step: Step = { name: job.key ?? `#${position}`, round: (after?.round ?? -1) + 1, after };
    byKey.set(job.key, step);
    for (const lock of job.locks ?? []) lockHolders.set(lock, step);
    for (const own of scopeLocks) index.add(own, step);
    scopes.set(branch, index);
    if (cause !== undefined) delayedBy.set(cause, (delayedBy.get(cause) ?? 0) + 1);
    if (step.round === 0) firstRound.push(position);
    widths[step.round] = (widths[step.round] ?? 0) + 1;
    if (step.round > (deepest?.round ?? -1)) deepest = step;
  }

  const chain: string[] = [];
  for (let step = deepest; step; step = step.after) chain.push(step.name);
  return { firstRound, widths, chain: chain.reverse(), delayedBy };
}

export function planShape(jobs: JobSpec[], order: number[]): Omit<Plan, 'dry_run' | 'jobs' | 'cost' | 'warnings'> {
  const { widths, chain, delayedBy } = simulateRounds(jobs, order);
  return {
    longest_chain: chain,
    max_parallel: widths.reduce((most, width) => Math.max(most, width), 0),
    bottlenecks: [...delayedBy]
      .sort(([, a], [, b]) => b - a)
      .slice(0, MAX_BOTTLENECKS)
      .map(([path, count]) => ({ path, jobs: count })),
    suggested_concurrency: Math.ceil(jobs.length / Math.max(1, chain.length)),
  };
}

/** Estimates the cost from each route's job count and recent job costs. Returns null if any route has no history. */
export function costRange(histories: { jobs: number; costsUsd: number[] }[]): Plan['cost'] {
  if (histories.some(({ costsUsd }) => costsUsd.length === 0)) return null;
  const total = (share: number): number =>
    histories.reduce(
      (sum, { jobs, costsUsd }) =>
        sum + jobs * (costsUsd.toSorted((a, b) => a - b)[Math.round(share * (costsUsd.length - 1))] ?? 0),
      0,
    );
  const rounded = (usd: number): number => Number(usd.toFixed(6));
  return {
    low_usd: rounded(total(0.1)),
    high_usd: rounded(total(0.9)),
    past_jobs: sumBy(histories, ({ costsUsd }) => costsUsd.length),
  };
}
