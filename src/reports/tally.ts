import { type Activity, type Report, WAITING, WORKING } from '../jobs/report.ts';
import type { JobState } from '../jobs/states.ts';
import { type Clock, type JobStats, type JobTreeStats, numbersFor, type Spend } from '../store/views/report.ts';
import { sum, totalOf } from './spend.ts';

type JobRow = Omit<Report['by_job'][number], 'usage'> & { spend: Spend };

const PARTS_OF_RUNNING: Clock[] = ['gate', 'model', 'setup', 'tools', 'verify', 'landing'];
/** In these states, a job's last error was its end. */
const GIVEN_UP: JobState[] = ['dead', 'skipped', 'cancelled'];

const activitiesIn = (ms: JobStats['ms']): Record<Activity, number> => ({
  slots: ms.slot,
  quota: ms.quota,
  // A short wait at the gate is spent in a slot, and a long one in the queue.
  rate_limits: ms.gate + ms.rate_limit,
  provider: ms.provider,
  budget: ms.budget,
  scopes: ms.scope,
  dependencies: ms.dependency + ms.stage,
  subagents: ms.children,
  backoff: ms.backoff,
  schedule: ms.schedule,
  paused: ms.paused,
  model: ms.model,
  tools: ms.tools,
  setup: ms.setup,
  verify: ms.verify,
  landing: ms.landing,
  final_verify: 0,
  other: Math.max(0, ms.running - sum(PARTS_OF_RUNNING, (part) => ms[part])),
});

/** A batch's sums, as its jobs are read. It keeps one short row for each submitted job. */
export class Tally {
  readonly rows: JobRow[] = [];
  readonly byAgent = new Map<string, { jobs: number; spend: Spend }>();
  readonly ms = numbersFor([...WAITING, ...WORKING], () => 0);
  readonly retries: Report['retries'] = {};
  readonly totals = { subagents: 0, turns: 0, turns_paid_twice: 0, landings: 0, conflicts: 0 };
  readonly runs: { span: [number, number]; runningMs: number }[] = [];

  add(family: JobTreeStats): void {
    const [{ id, key, state }, ...subagents] = family;
    this.rows.push({
      id,
      key,
      state,
      subagents: subagents.length,
      turns: sum(family, ({ turns }) => turns),
      running_seconds: sum(family, ({ ms }) => ms.running) / 1000,
      spend: totalOf(family.map(({ spend }) => spend)),
    });
    this.totals.subagents += subagents.length;
    for (const account of family) {
      this.#addSpend(account);
      this.#addTime(account);
      this.#addMishaps(account);
    }
  }

  #addSpend({ agent, spend, turns }: JobStats): void {
    const before = this.byAgent.get(agent) ?? { jobs: 0, spend: totalOf([]) };
    this.byAgent.set(agent, { jobs: before.jobs + 1, spend: totalOf([before.spend, spend]) });
    this.totals.turns += turns;
  }

  #addTime({ ms, span }: JobStats): void {
    const activities = activitiesIn(ms);
    for (const activity of [...WAITING, ...WORKING]) this.ms[activity] += activities[activity];
    if (span) this.runs.push({ span, runningMs: ms.running });
  }

  #addMishaps({ state, reasons, rescues, lostCalls, landings }: JobStats): void {
    const { retries, totals } = this;
    for (const reason of GIVEN_UP.includes(state) ? reasons.slice(0, -1) : reasons)
      retries[reason] = (retries[reason] ?? 0) + 1;
    if (rescues > 0) retries.worker_died = (retries.worker_died ?? 0) + rescues;
    totals.turns_paid_twice += lostCalls;
    totals.landings += landings + reasons.filter((reason) => reason === 'reverted').length;
    totals.conflicts += reasons.filter((reason) => reason === 'merge_conflict').length;
  }
}
