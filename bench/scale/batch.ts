import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import type { Batch } from '../../src/jobs/job.ts';
import { count } from '../arguments.ts';
import { median, millisecondsFor, table, whole } from '../figures.ts';
import { AMPLE_LIMITS, type Rig, withRig, withSimulator } from '../rig.ts';

const SMALL = 1000;
/** Starting and parking are timed over this many jobs, at either size. */
const SAMPLE = 400;
const PROMPT = 'Convert this file, and keep its behaviour. '.repeat(5);

type Figures = Record<string, number>;

const read = (rig: Rig, { id }: Batch): Promise<Batch> => rig.client('GET', `/v1/batches/${id}`);
const pause = (rig: Rig, paused: boolean): Promise<unknown> => rig.client('PATCH', '/v1/limits', { paused });

/** Redis's CPU time during `work`, which is time that every other job would have to wait. */
async function redisMsFor(rig: Rig, work: () => Promise<unknown>): Promise<number> {
  const used = async (): Promise<number> => (await rig.info('used_cpu_sys')) + (await rig.info('used_cpu_user'));
  const before = await used();
  await work();
  return ((await used()) - before) * 1000;
}

async function accept(rig: Rig, size: number): Promise<[Batch, Figures]> {
  const jobs = Array.from({ length: size }, (_, job) => ({ key: `${job}`, prompt: `TASK:${job} ${PROMPT}` }));
  const startedAt = performance.now();
  const posting = rig.client<Batch>('POST', '/v1/batches', { jobs });
  const others: number[] = [];
  do others.push(await millisecondsFor(() => rig.client('GET', '/v1/jobs?limit=1')));
  while (!(await Promise.race([posting, sleep(20)])));
  const figures = {
    'Accepted, s': (performance.now() - startedAt) / 1000,
    'Another request meanwhile, median ms': median(others),
    'Another request meanwhile, slowest ms': Math.max(...others),
  };
  return [await posting, figures];
}

async function list(rig: Rig, { id }: Batch): Promise<Figures> {
  const times: number[] = [];
  const query = new URLSearchParams({ batch_id: id, state: 'queued', limit: '100' });
  for (let cursor: string | null = ''; cursor !== null; ) {
    if (cursor) query.set('cursor', cursor);
    const startedAt = performance.now();
    ({ next_cursor: cursor } = await rig.client<{ next_cursor: string | null }>('GET', `/v1/jobs?${query.toString()}`));
    times.push(performance.now() - startedAt);
  }
  return { 'Listing 100 jobs, ms': median(times) };
}

/** Runs the fleet until `progress` reaches `SAMPLE`, and returns Redis's CPU time per job. */
async function costOfEach(rig: Rig, batch: Batch, progress: (batch: Batch) => number): Promise<number> {
  const ms = await redisMsFor(rig, async () => {
    await pause(rig, false);
    while (progress(await read(rig, batch)) < SAMPLE) await sleep(20);
    await pause(rig, true);
    while ((await read(rig, batch)).counts.running > 0) await sleep(20);
  });
  return ms / progress(await read(rig, batch));
}

function measure(size: number, signal: AbortSignal): Promise<Figures> {
  let isSpent = false;
  const script = () => ({ text: 'Done.' });
  return withSimulator({ script, fault: () => (isSpent ? 'quota' : undefined) }, (simulator) =>
    withRig(simulator, { maxConcurrent: 20, provider: AMPLE_LIMITS, signal }, async (rig) => {
      await pause(rig, true);
      const [batch, accepting] = await accept(rig, size);
      const listing = await list(rig, batch);
      const running = await costOfEach(rig, batch, ({ counts }) => counts.succeeded);
      isSpent = true;
      const parking = await costOfEach(rig, batch, ({ waiting }) => waiting.quota ?? 0);
      const { queued } = (await read(rig, batch)).counts;
      const cancelling = await redisMsFor(rig, () => rig.client('POST', `/v1/batches/${batch.id}/cancel`));
      return {
        ...accepting,
        ...listing,
        'Starting and ending a job, ms of Redis': running,
        'Parking a job, ms of Redis': parking,
        'Cancelling a job, ms of Redis': cancelling / queued,
      };
    }),
  );
}

export const batch = (signal: AbortSignal): Command =>
  new Command('batch')
    .description('What each step costs in a huge batch, beside a small one.')
    .option('--jobs <count>', 'jobs in the huge one', count, 100_000)
    .action(async ({ jobs }: { jobs: number }) => {
      const [small, huge] = [await measure(SMALL, signal), await measure(jobs, signal)];
      const rows = Object.entries(small).map(([name, little]) => {
        const much = huge[name] ?? Number.NaN;
        return [name, ...[little, much, much / little].map((figure) => figure.toFixed(2))];
      });
      console.log(table(['', `${whole(SMALL)} jobs`, `${whole(jobs)} jobs`, 'Ratio'], rows));
    });
