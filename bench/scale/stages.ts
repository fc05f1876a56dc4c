import { Command } from 'commander';
import type { Script } from '../../src/simulator/types.ts';
import { count } from '../arguments.ts';
import { table } from '../figures.ts';
import { AMPLE_LIMITS, requireSuccess, withRig, withSimulator } from '../rig.ts';

const RESULT = 'lorem '.repeat(340);
const DEPENDENCIES = 10;
const STAGES = 100;

/** Each shape gives the order of the job at `position` in the second half of a batch, whose first half has `half` jobs. */
const SHAPES: Record<string, (position: number, half: number) => object> = {
  'A second stage': () => ({ stage: 1 }),
  [`${STAGES} more stages`]: (position, half) => ({ stage: 1 + Math.floor((position * STAGES) / half) }),
  [`${DEPENDENCIES} dependencies each`]: (position, half) => ({
    stage: 1,
    depends_on: Array.from({ length: DEPENDENCIES }, (_, other) => `${(position + other) % half}`),
  }),
};

/** Returns the seconds that each half of the batch took. */
function measure(orderOf: (position: number, half: number) => object, half: number, signal: AbortSignal) {
  const calledAt: number[] = [];
  const script: Script = () => {
    calledAt.push(performance.now() / 1000);
    return { text: RESULT };
  };
  const jobs = Array.from({ length: 2 * half }, (_, job) => ({
    key: `${job}`,
    prompt: `TASK:${job}`,
    ...(job >= half && orderOf(job - half, half)),
  }));
  return withSimulator({ script }, (simulator) =>
    withRig(simulator, { maxConcurrent: 50, provider: AMPLE_LIMITS, signal }, async (rig) => {
      requireSuccess(await rig.run({ jobs }));
      const [start = 0, middle = 0, end = 0] = [0, half - 1, -1].map((call) => calledAt.at(call));
      return { first: middle - start, second: end - middle };
    }),
  );
}

export const stages = (signal: AbortSignal): Command =>
  new Command('stages')
    .description('Jobs that get the results of earlier jobs, beside as many jobs that get none.')
    .option('--jobs <count>', 'jobs in each half of a batch', count, 10_000)
    .action(async ({ jobs }: { jobs: number }) => {
      const rows: string[][] = [];
      for (const [name, orderOf] of Object.entries(SHAPES)) {
        const { first, second } = await measure(orderOf, jobs, signal);
        rows.push([name, ...[first, second, second / first].map((figure) => figure.toFixed(2))]);
      }
      console.log(table(['The second half is', 'First half, s', 'Second half, s', 'Ratio'], rows));
    });
