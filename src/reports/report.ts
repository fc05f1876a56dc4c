import type { Config } from '../config/config.ts';
import type { Batch } from '../jobs/job.ts';
import { type Report, WAITING, WORKING } from '../jobs/report.ts';
import type { Store } from '../store/store.ts';
import { numbersFor, type Spend } from '../store/views/report.ts';
import { judgeConcurrency } from './concurrency.ts';
import { cacheHitRate, costliestFirst, share, totalOf, usageOf } from './spend.ts';
import { Tally } from './tally.ts';

const figuresOf = (spend: Spend) => ({ usage: usageOf(spend), cache_hit_rate: cacheHitRate(spend) });

/** Reads every job of the batch, and names the `top` costliest. */
export async function reportOn(store: Store, config: Config, batch: Batch, top: number): Promise<Report> {
  const [byModel, check, limits] = await Promise.all([
    store.reports.spendByModel(batch.id),
    store.reports.check(batch.id),
    store.limits.read(),
  ]);
  const tally = new Tally();
  for await (const family of store.reports.trees(batch.id)) tally.add(family);
  tally.ms.final_verify = check?.ms.running ?? 0;

  const { id, name, state, counts, usage, unconfirmed, created_at, ended_at } = batch;
  const { landings, conflicts } = tally.totals;
  const rows = tally.rows.toSorted(costliestFirst);
  const others = rows.slice(top).map(({ spend }) => spend);
  const cap = Math.min(limits?.inForce.max_concurrent ?? config.max_concurrent, batch.max_concurrent ?? Infinity);
  return {
    batch_id: id,
    name,
    state,
    counts,
    elapsed_seconds: Math.max(0, (ended_at ? Date.parse(ended_at) : Date.now()) - Date.parse(created_at)) / 1000,
    time_seconds: numbersFor([...WAITING, ...WORKING], (activity) => tally.ms[activity] / 1000),
    concurrency: judgeConcurrency(tally, cap),
    usage,
    unconfirmed,
    cache_hit_rate: cacheHitRate(usage),
    ...tally.totals,
    conflict_rate: share(conflicts, landings + conflicts),
    retries: tally.retries,
    by_model: [...byModel]
      .map(([lane, spend]) => ({ lane, spend }))
      .sort(costliestFirst)
      .map(({ lane, spend }) => {
        // A model's name may hold a slash, and a provider's may not.
        const [provider = '', ...model] = lane.split('/');
        return { provider, model: model.join('/'), ...figuresOf(spend) };
      }),
    by_agent: [...tally.byAgent]
      .map(([agent, sums]) => ({ agent, ...sums }))
      .sort(costliestFirst)
      .map(({ spend, ...row }) => ({ ...row, ...figuresOf(spend) })),
    by_job: rows.slice(0, top).map(({ spend, ...row }) => ({ ...row, usage: usageOf(spend) })),
    other_jobs: { jobs: others.length, usage: usageOf(totalOf(others)) },
  };
}
