import { sumBy } from '../jobs/collections.ts';
import { type Activity, type Report, WAITING, WORKING } from '../jobs/report.ts';
import type { JobState } from '../jobs/states.ts';
import type { Span } from '../jobs/timeline.ts';
import { type JobStats, type JobTreeStats, numbersFor, PARTS_OF_RUNNING, type Spend } from '../store/views/report.ts';
import { addCatches, noCatches } from './checks.ts';
import { totalOf } from './spend.ts';

type JobRow = Omit<Report['by_job'][number], 'usage'> & { spend: Spend };

/** In these states, a job's last error was not followed by a retry. */
const UNSUCCESSFUL_STATES: JobState[] = ['dead', 'skipped', 'cancelled'];

const activitiesIn = (ms: JobStats['ms']): Record<Activity, number> => ({
  slots: ms.slot,
  quota: ms.quota,
  // A job spends a short wait on these three in its slot, and a long one in the queue.
  rate_limits: ms.gate + ms.gate_rate_limit + ms.rate_limit,
  provider: ms.gate_provider + ms.provider,
  budget: ms.gate_budget + ms.budget,
  repository: ms.repository,
  scopes: ms.scope,
  dependencies: ms.dependency + ms.stage,
  subagents: ms.children,
  backoff: ms.backoff,
  schedule: ms.schedule,
  paused: ms.paused,
  model: ms.model,
  tools: ms.tools,
  setup: ms.setup,
  transform: ms.transform,
  checks: ms.checks,
  verify: ms.verify,
  landing: ms.landing,
  final_verify: 0,
  other: Math.max(0, ms.running - sumBy(PARTS_OF_RUNNING, (part) => ms[part])),
});

/** Accumulates a batch's totals as its jobs are read. It keeps one small row for each submitted job. */
export class BatchTotals {
  readonly rows: JobRow[] = [];
  readonly byAgent = new Map<string, { jobs: number; spend: Spend }>();
  readonly ms = numbersFor([...WAITING, ...WORKING], () => 0);
  readonly retries: Report['retries'] = {};
  readonly caught = noCatches();
  escalatedJobs = 0;
  readonly counts = { subagents: 0, turns: 0, turns_paid_twice: 0, landings: 0, conflicts: 0 };
  readonly runs: { spans: Span[]; runningMs: number }[] = [];

  add(tree: JobTreeStats): void {
    const [{ id, key, state }, ...subagents] = tree;
    this.rows.push({
      id,
      key,
      state,
      subagents: subagents.length,
      turns: sumBy(tree, ({ turns }) => turns),
      running_seconds: sumBy(tree, ({ ms }) => ms.running) / 1000,
      spend: totalOf(tree.map(({ spend }) => spend)),
    });
    this.counts.subagents += subagents.length;
    for (const stats of tree) {
      this.#addSpend(stats);
      this.#addTime(stats);
      this.#addFailuresAndLandings(stats);
      addCatches(this.caught, stats);
      if (stats.escalations > 0) this.escalatedJobs += 1;
    }
  }

  #addSpend({ agent, spend, turns }: JobStats): void {
    const before = this.byAgent.get(agent) ?? { jobs: 0, spend: totalOf([]) };
    this.byAgent.set(agent, { jobs: before.jobs + 1, spend: totalOf([before.spend, spend]) });
    this.counts.turns += turns;
  }

  #addTime({ ms, spans }: JobStats): void {
    const activities = activitiesIn(ms);
    for (const activity of [...WAITING, ...WORKING]) this.ms[activity] += activities[activity];
    if (spans.length > 0) this.runs.push({ spans, runningMs: ms.running });
  }

  #addFailuresAndLandings({ state, reasons, rescues, lostCalls, landings }: JobStats): void {
    const { retries, counts } = this;
    for (const reason of UNSUCCESSFUL_STATES.includes(state) ? reasons.slice(0, -1) : reasons)
      retries[reason] = (retries[reason] ?? 0) + 1;
    if (rescues > 0) retries.worker_died = (retries.worker_died ?? 0) + rescues;
    counts.turns_paid_twice += lostCalls;
    counts.landings += landings + reasons.filter((reason) => reason === 'reverted').length;
    counts.conflicts += reasons.filter((reason) => reason === 'merge_conflict').length;
  }
}
