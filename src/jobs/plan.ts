import { z } from 'zod';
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
  suggested_concurrency: z.int().describe('Enough slots for the longest chain to set the pace'),
  cost: z
    .object({ low_usd: z.number(), high_usd: z.number(), past_jobs: z.int() })
    .nullable()
    .describe('If each job costs like the cheapest or the dearest tenth of recent jobs on its model'),
  warnings: z.array(z.string()).describe('What would make the batch fail or run slowly, each with its fix'),
});
export type Plan = z.infer<typeof planSchema>;

const BOTTLENECKS_NAMED = 10;

/** A job in the earliest round in which it could run, with the job that keeps it from an earlier one. */
interface Step {
  name: string;
  round: number;
  after?: Step;
}

/** How a batch would go if every job took one round and slots were free. `order` is from `orderJobs`. */
export function planShape(jobs: JobSpec[], order: number[]): Omit<Plan, 'dry_run' | 'jobs' | 'cost' | 'warnings'> {
  const byKey = new Map<string | undefined, Step>();
  const lockHolders = new Map<string, Step>();
  const scopes = new Map<string, ScopeLockIndex<Step>>();
  const heldUp = new Map<string, number>();
  const widths: number[] = [];
  let stage: number | undefined;
  let deepest: Step | undefined;
  let barrier: Step | undefined;

  for (const position of order) {
    const job = jobs[position] as JobSpec;
    if ((job.stage ?? 0) !== stage) [stage, barrier] = [job.stage ?? 0, deepest];
    const branch = `${job.repo}\0${job.branch}`;
    const index = scopes.get(branch) ?? new ScopeLockIndex<Step>();
    const reach = job.repo && job.scope ? scopeLocksOf(job.scope) : [];

    let after: Step | undefined = barrier;
    let cause: string | undefined;
    const follow = (other: Step | undefined, why?: string): void => {
      if (other && other.round > (after?.round ?? -1)) [after, cause] = [other, why];
    };
    for (const key of job.depends_on ?? []) follow(byKey.get(key));
    for (const lock of job.locks ?? []) follow(lockHolders.get(lock), lock);
    for (const own of reach) {
      // The wider of the two is what forces the rest into line.
      for (const { reach: other, holder } of index.collisions(own))
        follow(holder, prefixOf(other.pattern).length < prefixOf(own.pattern).length ? other.entry : own.entry);
    }

    const step: Step = { name: job.key ?? `#${position}`, round: (after?.round ?? -1) + 1, after };
    byKey.set(job.key, step);
    for (const lock of job.locks ?? []) lockHolders.set(lock, step);
    for (const own of reach) index.add(own, step);
    scopes.set(branch, index);
    if (cause !== undefined) heldUp.set(cause, (heldUp.get(cause) ?? 0) + 1);
    widths[step.round] = (widths[step.round] ?? 0) + 1;
    if (step.round > (deepest?.round ?? -1)) deepest = step;
  }

  const chain: string[] = [];
  for (let step = deepest; step; step = step.after) chain.push(step.name);
  return {
    longest_chain: chain.reverse(),
    max_parallel: widths.reduce((most, width) => Math.max(most, width), 0),
    bottlenecks: [...heldUp]
      .sort(([, a], [, b]) => b - a)
      .slice(0, BOTTLENECKS_NAMED)
      .map(([path, count]) => ({ path, jobs: count })),
    suggested_concurrency: Math.ceil(jobs.length / Math.max(1, chain.length)),
  };
}

/** `pasts` has, for each model, how many jobs would use it and what its recent jobs cost. Null unless all have a past. */
export function costRange(pasts: { jobs: number; costsUsd: number[] }[]): Plan['cost'] {
  if (pasts.some(({ costsUsd }) => costsUsd.length === 0)) return null;
  const total = (share: number): number =>
    pasts.reduce(
      (sum, { jobs, costsUsd }) =>
        sum + jobs * (costsUsd.toSorted((a, b) => a - b)[Math.round(share * (costsUsd.length - 1))] ?? 0),
      0,
    );
  const rounded = (usd: number): number => Number(usd.toFixed(6));
  return {
    low_usd: rounded(total(0.1)),
    high_usd: rounded(total(0.9)),
    past_jobs: pasts.reduce((sum, { costsUsd }) => sum + costsUsd.length, 0),
  };
}
