import { promptTokens } from '../../src/jobs/usage.ts';
import { startSimulator } from '../../src/simulator/simulator.ts';
import type { CallRecord, Dimension, Limits, SimulatorOptions, Totals } from '../../src/simulator/types.ts';
import { promptsOf, scriptOf } from '../workload.ts';
import { bullmq } from './bullmq.ts';
import type { Contender } from './contender.ts';
import { LATENCY_MS, limitsFor, type Work } from './limiters.ts';
import type { LimitSource, Row } from './rows.ts';
import { sluice } from './sluice.ts';

/** A contender times out after this multiple of the floor, plus a fixed time that matters in a small storm. */
const TIMEOUT = { floors: 3, seconds: 20 };

export interface Storm {
  jobs: number;
  /** The floor: the minimum duration that the rate limit allows. */
  seconds: number;
  /** Applies to the rows that do not set their own. */
  limitSource: LimitSource;
  /** For the tuned row. */
  jobsPerSecond: number | undefined;
  signal: AbortSignal;
}

export type Figures = Totals & { attemptsSpent: number };

const CHARGES: Record<Dimension, (call: CallRecord) => number> = {
  requests: () => 1,
  input_tokens: ({ tokens }) => promptTokens(tokens),
  output_tokens: ({ tokens }) => tokens.output_tokens,
  tokens: ({ tokens }) => promptTokens(tokens) + tokens.output_tokens,
};

/** Finds the limits that produce the floor, by running one job of each size with no limit and no cache. */
export async function calibrate(row: Row, storm: Storm): Promise<Limits> {
  const kinds = row.workload.sizes.length;
  const { calls, figures } = await runTrial(row, { ...storm, jobs: kinds }, contenderOf(row, storm, {}), {});
  if (figures.finishedTasks < kinds) throw new Error(`Row "${row.name}" could not finish a job even with no limit.`);

  const jobsLike = (kind: number): number => Math.ceil((storm.jobs - kind) / kinds);
  const totalOf = (dimension: Dimension): number =>
    calls.reduce((sum, call) => sum + CHARGES[dimension](call) * jobsLike(Number(call.task)), 0);
  const work: Work = { calls: totalOf('requests'), amount: totalOf(row.limited) };
  return limitsFor(row.limiter, row.limited, work, storm.seconds);
}

export async function runStorm(row: Row, storm: Storm, limits: Limits): Promise<Figures> {
  const limitSource = row.limitSource ?? storm.limitSource;
  const configured = { [`${row.limited}_per_minute`]: limits[row.limited], burst_seconds: limits.burstSeconds };
  const { figures } = await runTrial(
    row,
    storm,
    contenderOf(row, storm, limitSource === 'configured' ? configured : {}),
    {
      limits,
      limitHeaders: limitSource !== 'no-headers',
      promptCache: row.promptCache,
      latencyMs: () => LATENCY_MS,
    },
  );
  return figures;
}

function contenderOf({ queue, workers, api }: Row, storm: Storm, limits: object): Contender {
  if (queue === 'sluice') return sluice(workers, { api, ...limits });
  if (queue === 'bullmq') return bullmq(workers);
  // Tuned with advance knowledge: the highest whole rate that does not exceed the limit.
  const fitting = storm.jobs / storm.seconds;
  return bullmq(workers, storm.jobsPerSecond ?? (Math.floor(fitting) || fitting));
}

async function runTrial(
  { workload }: Row,
  { jobs, seconds, signal }: Storm,
  contender: Contender,
  conditions: Partial<SimulatorOptions>,
): Promise<{ calls: readonly CallRecord[]; figures: Figures }> {
  const { countTokens } = workload;
  const simulator = await startSimulator({
    script: scriptOf(workload),
    countTokens,
    promptCache: false,
    ...conditions,
  });
  try {
    const timeoutMs = (seconds * TIMEOUT.floors + TIMEOUT.seconds) * 1000;
    const { attemptsSpent } = await contender({ simulator, prompts: promptsOf(workload, jobs), timeoutMs, signal });
    return { calls: simulator.calls, figures: { ...simulator.ledger(), attemptsSpent } };
  } finally {
    await simulator.close();
  }
}
