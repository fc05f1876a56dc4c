import type { Config } from '../config/config.ts';
import type { Batch } from '../jobs/job.ts';
import { type Report, WAITING, WORKING } from '../jobs/report.ts';
import { parseRouteKey } from '../jobs/routes.ts';
import type { Store } from '../store/store.ts';
import { numbersFor, type Spend } from '../store/views/report.ts';
import { BatchTotals } from './batch-totals.ts';
import { assessConcurrency } from './concurrency.ts';
import { savingsFrom } from './savings.ts';
import { cacheHitRate, costliestFirst, share, totalOf, usageOf } from './spend.ts';

const usageFields = (spend: Spend) => ({ usage: usageOf(spend), cache_hit_rate: cacheHitRate(spend) });

/** Builds a batch's report from all of its jobs. `by_job` lists the `top` most expensive. */
export async function buildReport(store: Store, config: Config, batch: Batch, top: number): Promise<Report> {
  const [byModel, savings, pauses, check, limits, clients] = await Promise.all([
    store.reports.spendByModel(batch.id),
    store.reports.savings(batch.id),
    store.reports.pauses(batch.id),
    store.reports.check(batch.id),
    store.limits.read(),
    store.clientKeys.spendByName(Date.parse(batch.created_at), batch.ended_at ? Date.parse(batch.ended_at) : undefined),
  ]);
  const totals = new BatchTotals();
  for await (const tree of store.reports.trees(batch.id)) totals.add(tree);
  totals.ms.final_verify = check?.ms.running ?? 0;

  const { id, name, state, counts, usage, review_usage, unconfirmed, created_at, ended_at } = batch;
  const { landings, conflicts } = totals.counts;
  const rows = totals.rows.toSorted(costliestFirst);
  const others = rows.slice(top).map(({ spend }) => spend);
  const cap = Math.min(limits?.inForce.max_concurrent ?? config.max_concurrent, batch.max_concurrent ?? Infinity);
  return {
    batch_id: id,
    name,
    state,
    counts,
    result_counts: batch.result_counts,
    final_verify_passed: batch.final_verify_passed,
    elapsed_seconds: Math.max(0, (ended_at ? Date.parse(ended_at) : Date.now()) - Date.parse(created_at)) / 1000,
    time_seconds: numbersFor([...WAITING, ...WORKING], (activity) => totals.ms[activity] / 1000),
    concurrency: assessConcurrency(totals, cap, pauses),
    usage,
    review_usage,
    unconfirmed,
    cache_hit_rate: cacheHitRate(usage),
    savings: savingsFrom(savings, totals.escalatedJobs),
    ...totals.counts,
    caught: totals.caught,
    conflict_rate: share(conflicts, landings + conflicts),
    retries: totals.retries,
    by_model: [...byModel]
      .map(([route, spend]) => ({ route, spend }))
      .sort(costliestFirst)
      .map(({ route, spend }) => ({ ...parseRouteKey(route), ...usageFields(spend) })),
    by_agent: [...totals.byAgent]
      .map(([agent, agentTotals]) => ({ agent, ...agentTotals }))
      .sort(costliestFirst)
      .map(({ spend, ...row }) => ({ ...row, ...usageFields(spend) })),
    clients: clients.sort(costliestFirst).map(({ spend, ...row }) => ({ ...row, usage: usageOf(spend) })),
    by_job: rows.slice(0, top).map(({ spend, ...row }) => ({ ...row, usage: usageOf(spend) })),
    other_jobs: { jobs: others.length, usage: usageOf(totalOf(others)) },
  };
}
