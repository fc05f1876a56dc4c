import { readdirSync, readFileSync } from 'node:fs';
import { Command } from 'commander';
import { inPackage } from '../../src/config/package.ts';
import { steps, use } from '../../src/simulator/script.ts';
import type { ScriptedReply } from '../../src/simulator/types.ts';
import { count } from '../arguments.ts';
import { whole } from '../figures.ts';
import { withRepo } from '../repo.ts';
import { AMPLE_LIMITS, type Rig, requireSuccess, withRig, withSimulator } from '../rig.ts';

const FILES_READ = 60;
const FILES_WRITTEN = 8;
const MIN_FILE_LENGTH = 4000;

const read = (path: string): string => readFileSync(inPackage(path), 'utf8');

/** Sluice's own source is the text, because repeated words would compress far better than any real transcript. */
function sourceFiles(): [path: string, text: string][] {
  return readdirSync(inPackage('src'), { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('.ts'))
    .sort()
    .map((path): [string, string] => [`src/${path}`, read(`src/${path}`)])
    .filter(([, text]) => text.length >= MIN_FILE_LENGTH);
}

/** A job reads different files, four in a turn, and then writes changed copies of some of them. */
function turnsOf(job: number, files: [string, string][]): ScriptedReply[] {
  const own = [...files, ...files].slice(job % files.length).slice(0, FILES_READ);
  const reads = Array.from(
    { length: FILES_READ / 4 },
    (_, turn): ScriptedReply => ({
      tools: own.slice(4 * turn, 4 * turn + 4).map(([path]) => ['read_file', { path }]),
    }),
  );
  const writes = own
    .slice(0, FILES_WRITTEN)
    .map(([path, text]) =>
      use('write_file', { path: `out/${job}/${path}`, content: text.replaceAll('const ', 'let ') }),
    );
  return [...reads, ...writes];
}

async function usedBytes(rig: Rig): Promise<number> {
  const buffers = (await rig.info('mem_not_counted_for_evict')) + (await rig.info('mem_clients_normal'));
  return (await rig.info('used_memory')) - buffers;
}

async function measure(jobs: number, signal: AbortSignal): Promise<void> {
  const files = sourceFiles();
  const script = steps((task) => turnsOf(Number(task), files));
  const defaults = { instructions: read('docs/repositories.md') };
  const jobsFrom = (first: number, length: number): object[] =>
    Array.from({ length }, (_, job) => ({ prompt: `TASK:${first + job} Convert these files.` }));

  await withRepo([...files, ['AGENTS.md', read('docs/internals/architecture.md')]], ({ path: repo }) =>
    withSimulator({ script }, (simulator) =>
      withRig(simulator, { maxConcurrent: 4, provider: AMPLE_LIMITS, signal }, async (rig) => {
        // The first job loads the scripts, which take memory once.
        requireSuccess(await rig.run({ repo, defaults, jobs: jobsFrom(0, 1) }));
        const before = await usedBytes(rig);
        const { id } = requireSuccess(await rig.run({ repo, defaults, jobs: jobsFrom(1, jobs) }));
        const kept = ((await usedBytes(rig)) - before) / jobs;

        const { items } = await rig.client<{ items: { id: string }[] }>('GET', `/v1/jobs?batch_id=${id}&limit=1`);
        const transcript = JSON.stringify(await rig.client('GET', `/v1/jobs/${items[0]?.id}/transcript`));
        console.log(`A finished job keeps ${whole(kept / 1000)} kB in Redis.`);
        console.log(`The first job's transcript is ${whole(Buffer.byteLength(transcript) / 1000)} kB of JSON.`);
      }),
    ),
  );
}

export const memory = (signal: AbortSignal): Command =>
  new Command('memory')
    .description('The memory that a finished job keeps in Redis, after it has read and written real source code.')
    .option('--jobs <count>', 'jobs', count, 40)
    .action(({ jobs }: { jobs: number }) => measure(jobs, signal));
