import { costRange, type Plan, planShape } from '../jobs/plan.ts';
import { laneOf } from '../jobs/routes.ts';
import type { OrderedDrafts } from '../store/drafts.ts';
import type { Store } from '../store/store.ts';

/** What a submission would do, without doing it. */
export async function dryRun(store: Store, { drafts, order }: OrderedDrafts): Promise<Plan> {
  const jobs = drafts.map(({ spec }) => spec);
  const byLane = new Map<string, number>();
  for (const job of jobs) byLane.set(laneOf(job), (byLane.get(laneOf(job)) ?? 0) + 1);
  const pasts = await Promise.all(
    [...byLane].map(async ([lane, count]) => ({ jobs: count, costsUsd: await store.jobs.recentCosts(lane) })),
  );
  return { dry_run: true, jobs, ...planShape(jobs, order), cost: costRange(pasts) };
}
