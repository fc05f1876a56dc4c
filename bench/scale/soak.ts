import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import { steps, use } from '../../src/simulator/script.ts';
import { count } from '../arguments.ts';
import { mebibytes, table, whole } from '../figures.ts';
import { withRepo } from '../repo.ts';
import { AMPLE_LIMITS, type Rig, requireSuccess, withRig, withSimulator } from '../rig.ts';

const BATCH = 1000;
/** In each batch, this many jobs land a commit, and the same number write to a scratch folder. */
const WRITERS = 5;
const READINGS = 5;
const RETENTION_SECONDS = 15;
/** Time for the maintenance tasks that run after the last batch expires. */
const SETTLING_SECONDS = 30;

const script = steps((task) => [
  task.startsWith('writer')
    ? use('bash', { command: `echo done > ${task}.txt` })
    : use('report_progress', { completed_steps: [task], next_action: 'Finish' }),
]);

function jobsFor(batch: number, repo: string): object[] {
  return Array.from({ length: BATCH }, (_, job) => ({
    prompt: `TASK:${job < 2 * WRITERS ? 'writer' : 'thinker'}-${batch}-${job} ${'lorem '.repeat(100)}`,
    ...(job < WRITERS && { repo }),
  }));
}

async function reading(rig: Rig, when: string): Promise<string[]> {
  // `du` fails if a workspace is deleted while it is counted, so its exit code is ignored.
  const kibibytes = execFileSync('sh', ['-c', 'du -sk "$0" 2>/dev/null; true', rig.dataDir], { encoding: 'utf8' });
  return [
    when,
    mebibytes(rig.workerBytes()),
    mebibytes(await rig.info('used_memory')),
    whole(await rig.redis.dbsize()),
    mebibytes(Number.parseInt(kibibytes, 10) * 1024),
  ];
}

async function measure(rig: Rig, repo: string, jobs: number, signal: AbortSignal): Promise<void> {
  const batches = Math.ceil(jobs / BATCH);
  const rows = [await reading(rig, 'At the start')];
  for (let done = 1; done <= batches; done++) {
    requireSuccess(await rig.run({ jobs: jobsFor(done, repo) }));
    if (done % Math.ceil(batches / READINGS) === 0) rows.push(await reading(rig, `After ${whole(done * BATCH)} jobs`));
  }
  await sleep((RETENTION_SECONDS + SETTLING_SECONDS) * 1000, undefined, { signal });
  rows.push(await reading(rig, 'After retention'));
  console.log(table(['', 'Worker', 'Redis', 'Keys', 'Data directory'], rows));
}

export const soak = (signal: AbortSignal): Command =>
  new Command('soak')
    .description(`Memory and disk through many two-call jobs, which are kept for ${RETENTION_SECONDS} s.`)
    .option('--jobs <count>', 'jobs', count, 50_000)
    .action(({ jobs }: { jobs: number }) => {
      const config = { retention_days: RETENTION_SECONDS / 86_400 };
      return withRepo([['README.md', 'A soak\n']], ({ path }) =>
        withSimulator({ script, promptCache: false }, (simulator) =>
          withRig(simulator, { maxConcurrent: 50, provider: AMPLE_LIMITS, config, signal }, (rig) =>
            measure(rig, path, jobs, signal),
          ),
        ),
      );
    });
