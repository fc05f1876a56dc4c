import { Command } from 'commander';
import { steps, use } from '../src/simulator/script.ts';
import { count } from './arguments.ts';
import { whole } from './figures.ts';
import { type Repo, withRepo } from './repo.ts';
import { requireSuccess, withRig, withSimulator } from './rig.ts';

const MODULES = 40;

interface Options {
  jobs: number;
  files: number;
  atOnce: number;
  workers: number;
}

const pathOf = (file: number, extension: string): string =>
  `modules/m${file % MODULES}/src/p${Math.floor(file / 1000)}/f${file}.${extension}`;

/** The first `jobs` files are the ones to convert. */
const filesFor = ({ jobs, files }: Options): [string, string][] =>
  Array.from({ length: files }, (_, file) => [
    pathOf(file, file < jobs ? 'java' : 'txt'),
    `old ${file}\n${`line of file ${file}\n`.repeat(100)}`,
  ]);

/** The model answers instantly, so only the queue, workspace, scope check, checkpoints and landing take time. */
const script = steps((task) => {
  const path = pathOf(Number(task.slice(1)), 'java');
  return [use('read_file', { path }), use('edit_file', { path, old_text: 'old', new_text: 'new' })];
});

const measure = ({ path, git }: Repo, { jobs, files, atOnce, workers }: Options, signal: AbortSignal): Promise<void> =>
  withSimulator({ script }, (simulator) =>
    withRig(simulator, { workers, maxConcurrent: atOnce, signal }, async (rig) => {
      const startedAt = performance.now();
      const for_each = { files: '**/*.java', prompt: 'TASK:{{stem}} Convert {{path}}', scope: ['{{path}}'] };
      const { branch } = requireSuccess(await rig.run({ repo: path, for_each }));
      const seconds = (performance.now() - startedAt) / 1000;

      const commits = git('rev-list', '--count', `main..${branch}`);
      const changed = git('diff', '--name-only', 'main', `${branch}`).split('\n').length;
      console.log(
        `${jobs} jobs on ${whole(files)} files, ${atOnce} at once, changed ${changed} in ${commits} commits.`,
      );
      console.log(`${seconds.toFixed(1)} s from the POST to the end, or ${(seconds / jobs).toFixed(3)} s a job.`);
    }),
  );

export const landing = (signal: AbortSignal): Command =>
  new Command('landing')
    .description("Sluice's own time for each of many one-file jobs on a large repository.")
    .option('--jobs <count>', 'jobs, each of which edits one file', count, 449)
    .option('--files <count>', 'files in the repository', count, 10_000)
    .option('--at-once <count>', 'max_concurrent', count, 8)
    .option('--workers <count>', 'worker processes', count, 1)
    .action((options: Options) => withRepo(filesFor(options), (repo) => measure(repo, options, signal)));
