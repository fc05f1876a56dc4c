import { Command } from 'commander';
import type { Batch } from '../../src/jobs/job.ts';
import { count } from '../arguments.ts';
import { median, millisecondsFor, table, whole } from '../figures.ts';
import { withRepo } from '../repo.ts';
import { AMPLE_LIMITS, type Rig, withRig, withSimulator } from '../rig.ts';

const timeoutMs = 900_000;
/** Redis logs every command that takes longer than this. */
const SLOW_MICROSECONDS = 1000;

const jobsOf = (size: number, prompt: string, more: (job: number) => object = () => ({})): object[] =>
  Array.from({ length: size }, (_, job) => ({ key: `${job}`, prompt, scope: [`src/${job}.ts`], ...more(job) }));

/** Returns the update's seconds, and the median and the longest of the milliseconds for which it blocked Redis. */
async function measure(rig: Rig, { id }: Batch, body: object): Promise<number[]> {
  await rig.redis.slowlog('RESET');
  const ms = await millisecondsFor(() => rig.client('PUT', `/v1/batches/${id}`, body, { timeoutMs }));
  const entries = (await rig.redis.slowlog('GET', -1)) as [id: number, at: number, microseconds: number, string[]][];
  const scripts = entries.filter(([, , , [command = '']]) => /^eval/i.test(command)).map(([, , time]) => time / 1000);
  return [ms / 1000, scripts.length > 0 ? median(scripts) : 0, Math.max(0, ...scripts)];
}

async function run(rig: Rig, repo: string, size: number): Promise<string[][]> {
  await rig.redis.config('SET', 'slowlog-log-slower-than', SLOW_MICROSECONDS, 'slowlog-max-len', 100_000);
  await rig.client('PATCH', '/v1/limits', { paused: true });
  const batch = await rig.client<Batch>('POST', '/v1/batches', { repo, jobs: jobsOf(size, 'Old') }, { timeoutMs });
  await rig.until(async () => (await rig.redis.exists(`sluice:intake:${batch.id}`)) === 0, timeoutMs);

  const chained = (job: number): object => ({ depends_on: job + 1 < size ? [`${job + 1}`] : [] });
  const updates = {
    'Nothing changes': jobsOf(size, 'Old'),
    'Every prompt changes': jobsOf(size, 'New'),
    'The jobs become one chain, in reverse': jobsOf(size, 'New', chained),
  };
  const rows: string[][] = [];
  for (const [name, jobs] of Object.entries(updates))
    rows.push([name, ...(await measure(rig, batch, { repo, jobs })).map((figure) => figure.toFixed(1))]);
  return rows;
}

export const update = (signal: AbortSignal): Command =>
  new Command('update')
    .description('How long an update of a huge batch takes, and how long it blocks Redis at a time.')
    .option('--jobs <count>', 'jobs in the batch', count, 100_000)
    .action(async ({ jobs }: { jobs: number }) => {
      const rows = await withRepo([['README.md', 'readme\n']], ({ path }) =>
        withSimulator({ script: () => ({ text: 'Done.' }) }, (simulator) =>
          withRig(simulator, { maxConcurrent: 20, provider: AMPLE_LIMITS, signal }, (rig) => run(rig, path, jobs)),
        ),
      );
      console.log(table([`${whole(jobs)} jobs`, 'Seconds', 'Median script, ms', 'Longest script, ms'], rows));
    });
