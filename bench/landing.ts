import { Command } from 'commander';
import { steps, use } from '../src/simulator/script.ts';
import type { SimulatorOptions } from '../src/simulator/types.ts';
import { count } from './arguments.ts';
import { cpuSeconds } from './cpu.ts';
import { table, whole } from './figures.ts';
import { runPlainScript } from './plain-script.ts';
import { type Repo, withRepo } from './repo.ts';
import { requireSuccess, withRig, withSimulator } from './rig.ts';

const MODULES = 40;

interface Options {
  jobs: number;
  files: number;
  atOnce: number;
  workers: number;
  bash?: true;
  baseline: boolean;
}

/** Seconds for each job. */
interface Figures {
  elapsed: number;
  cpu: number;
}

const pathOf = (file: number, extension: string): string =>
  `modules/m${file % MODULES}/src/p${Math.floor(file / 1000)}/f${file}.${extension}`;

/** The first `jobs` files are the ones to convert. */
const filesFor = ({ jobs, files }: Options): [string, string][] =>
  Array.from({ length: files }, (_, file) => [
    pathOf(file, file < jobs ? 'java' : 'txt'),
    `old ${file}\n${`line of file ${file}\n`.repeat(100)}`,
  ]);

/** The model answers instantly, so only the queue, workspace, checkpoints, checks and landing take time. */
const scriptFor = ({ bash }: Options): SimulatorOptions['script'] =>
  steps((task) => {
    const path = pathOf(Number(task.slice(1)), 'java');
    const edit = bash
      ? use('bash', { command: `sed -i 1s/old/new/ ${path}` })
      : use('edit_file', { path, old_text: 'old', new_text: 'new' });
    return [use('read_file', { path }), edit];
  });

/** Times `run`, which returns the branch that it made, and counts the CPU time of `pid` and its descendants. */
async function measure({ git }: Repo, { jobs }: Options, pid: number, run: () => Promise<string>): Promise<Figures> {
  const [startedAt, cpuBefore] = [performance.now(), cpuSeconds(pid)];
  const branch = await run();
  const [elapsed, cpu] = [(performance.now() - startedAt) / 1000, cpuSeconds(pid) - cpuBefore];

  const commits = Number(git('rev-list', '--count', '--no-merges', `main..${branch}`));
  const changed = git('diff', '--name-only', 'main', branch).split('\n').length;
  if (commits !== jobs || changed !== jobs)
    throw new Error(`${jobs} jobs changed ${changed} files in ${commits} commits.`);
  return { elapsed: elapsed / jobs, cpu: cpu / jobs };
}

const measureSluice = (repo: Repo, options: Options, signal: AbortSignal): Promise<Figures> =>
  withSimulator({ script: scriptFor(options) }, (simulator) =>
    withRig(simulator, { workers: options.workers, maxConcurrent: options.atOnce, signal }, (rig) => {
      const for_each = { files: '**/*.java', prompt: 'TASK:{{stem}} Convert {{path}}', scope: ['{{path}}'] };
      const run = async () => `${requireSuccess(await rig.run({ repo: repo.path, for_each })).branch}`;
      return measure(repo, options, rig.pid, run);
    }),
  );

function measurePlainScript(repo: Repo, options: Options, signal: AbortSignal): Promise<Figures> {
  const paths = Array.from({ length: options.jobs }, (_, file) => pathOf(file, 'java'));
  return measure(repo, options, process.pid, () => runPlainScript(repo.path, paths, options.atOnce, signal));
}

async function compare(repo: Repo, options: Options, signal: AbortSignal): Promise<void> {
  const { jobs, files, atOnce, baseline } = options;
  const sluice = await measureSluice(repo, options, signal);
  const plain = baseline ? await measurePlainScript(repo, options, signal) : undefined;
  const row = (name: string, { elapsed, cpu }: Figures) => [name, elapsed.toFixed(3), cpu.toFixed(3)];
  const rows = [row('Sluice', sluice), ...(plain ? [row('A plain script', plain)] : [])];
  console.log(`${jobs} jobs on ${whole(files)} files, ${atOnce} at once. Each changed one file in one commit.`);
  console.log(table(['For each job', 'Elapsed, s', 'CPU, s'], rows));
  if (plain) console.log(`Sluice took ${(sluice.elapsed / plain.elapsed).toFixed(2)} of the script's time.`);
}

export const landing = (signal: AbortSignal): Command =>
  new Command('landing')
    .description("Sluice's own time for each of many one-file jobs on a large repository, beside a plain script's.")
    .option('--jobs <count>', 'jobs, each of which edits one file', count, 449)
    .option('--files <count>', 'files in the repository', count, 10_000)
    .option('--at-once <count>', 'max_concurrent', count, 8)
    .option('--workers <count>', 'worker processes', count, 1)
    .option('--bash', 'edit with a command, after which Sluice must look at every file')
    .option('--no-baseline', 'do not run the plain script')
    .action((options: Options) => withRepo(filesFor(options), (repo) => compare(repo, options, signal)));
