import { readdirSync, realpathSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Command } from 'commander';
import { steps, use } from '../src/simulator/script.ts';
import { count } from './arguments.ts';
import { cpuSeconds } from './cpu.ts';
import { median, millisecondsFor, table, whole } from './figures.ts';
import { withRepo } from './repo.ts';
import { type Rig, requireSuccess, withRig, withSimulator } from './rig.ts';

interface Options {
  modules: string;
  runs: number;
}

const FILES: [string, string][] = [
  ['.gitignore', 'node_modules\n'],
  ['package-lock.json', '{}\n'],
];

/** Each job damages its copy a little, as a build that writes a cache does. */
const script = steps(
  use('bash', {
    command: 'mkdir -p node_modules/.cache && date > node_modules/.cache/log && rm -rf node_modules/.bin',
  }),
);

async function measure(rig: Rig, repo: string, { modules, runs }: Options): Promise<void> {
  const cached = { setup: 'cp -a "$MODULES" node_modules', setup_inputs: ['package-lock.json'] };
  const runJob = async (fields: object) =>
    requireSuccess(await rig.run({ repo, jobs: [{ prompt: 'Build', env: { MODULES: modules }, ...fields }] }));
  const row = async (name: string, fields: object, prepare?: () => Promise<void>): Promise<string[]> => {
    const elapsed: number[] = [];
    const cpu: number[] = [];
    for (let run = 0; run < runs; run++) {
      await prepare?.();
      const cpuBefore = cpuSeconds(rig.pid);
      elapsed.push((await millisecondsFor(() => runJob(fields))) / 1000);
      cpu.push(cpuSeconds(rig.pid) - cpuBefore);
    }
    return [name, median(elapsed).toFixed(1), median(cpu).toFixed(1)];
  };
  const removeSpareCopies = () => rm(join(rig.dataDir, 'setup-cache/pool'), { recursive: true, force: true });

  await runJob(cached);
  const rows = [
    await row('With no setup', {}),
    await row('With a new copy', cached, removeSpareCopies),
    await row('With a used copy, repaired', cached),
  ];
  console.log(
    `${whole(readdirSync(modules, { recursive: true }).length)} files and folders, ${runs} jobs in each row.`,
  );
  console.log(table(['A whole job', 'Median elapsed, s', 'Median CPU, s'], rows));
}

export const setup = (signal: AbortSignal): Command =>
  new Command('setup')
    .description('What it costs a job to get a private copy of a cached install.')
    .option('--modules <folder>', 'an installed node_modules, which `setup` copies', 'node_modules')
    .option('--runs <count>', 'jobs of each kind, one at a time', count, 5)
    .action((options: Options) => {
      const modules = realpathSync(options.modules);
      // The sandbox shows this folder wherever it is.
      const config = { sandbox: { cache_paths: [modules] } };
      return withRepo(FILES, ({ path }) =>
        withSimulator({ script }, (simulator) =>
          withRig(simulator, { maxConcurrent: 1, config, signal }, (rig) =>
            measure(rig, path, { ...options, modules }),
          ),
        ),
      );
    });
