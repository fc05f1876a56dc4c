// Sluice's own time for a file-level job. The model answers at once, so all that is left is the queue, the workspace,
// the scope check, the checkpoints and the landing.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import { startThrowaway } from '../src/cli/demo/throwaway.ts';
import { stopRequested } from '../src/cli/signals.ts';
import type { Batch } from '../src/jobs/job.ts';
import { steps, use } from '../src/simulator/script.ts';
import { startSimulator } from '../src/simulator/simulator.ts';
import { count } from './arguments.ts';
import { describeMachine } from './machine.ts';

const BIN = new URL('../dist/src/cli/main.js', import.meta.url);
const MODULES = 40;
const PATIENCE_MS_A_JOB = 10_000;

interface Options {
  jobs: number;
  files: number;
  atOnce: number;
  workers: number;
}

const pathOf = (file: number, extension: string): string =>
  `modules/m${file % MODULES}/src/p${Math.floor(file / 1000)}/f${file}.${extension}`;

const gitIn = (repo: string, ...args: string[]): string =>
  execFileSync('git', ['-c', 'user.name=Bench', '-c', 'user.email=bench@example.com', ...args], {
    cwd: repo,
    env: { PATH: process.env.PATH },
    encoding: 'utf8',
  }).trim();

/** The first `jobs` files are the ones to convert. */
function fillRepo(repo: string, { jobs, files }: Options): void {
  for (let file = 0; file < files; file++) {
    const path = join(repo, pathOf(file, file < jobs ? 'java' : 'txt'));
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, `old ${file}\n${`line of file ${file}\n`.repeat(100)}`);
  }
  gitIn(repo, 'init', '--quiet', '--initial-branch=main');
  gitIn(repo, 'add', '--all');
  gitIn(repo, '-c', 'gc.auto=0', 'commit', '--quiet', '--message=Start');
  gitIn(repo, 'gc', '--quiet');
}

async function bench(options: Options): Promise<void> {
  const interruption = new AbortController();
  void stopRequested().then(() => interruption.abort());
  const { signal } = interruption;
  const machine = describeMachine();
  const repo = mkdtempSync(join(tmpdir(), 'sluice-bench-'));
  process.once('exit', () => rmSync(repo, { recursive: true, force: true }));
  fillRepo(repo, options);

  const script = steps((task) => {
    const path = pathOf(Number(task?.slice(1)), 'java');
    return [use('read_file', { path }), use('edit_file', { path, old_text: 'old', new_text: 'new' })];
  });
  const simulator = await startSimulator({ script });
  const daemon = await startThrowaway({
    bin: BIN,
    simulator,
    workers: options.workers,
    maxConcurrent: options.atOnce,
    env: process.env,
    signal,
  });
  try {
    const startedAt = performance.now();
    const for_each = { files: '**/*.java', prompt: 'TASK:{{stem}} Convert {{path}}', scope: ['{{path}}'] };
    let batch = await daemon.client<Batch>('POST', '/v1/batches', { repo, for_each });
    while (batch.state === 'running' && performance.now() - startedAt < options.jobs * PATIENCE_MS_A_JOB) {
      await sleep(250, undefined, { signal });
      batch = await daemon.client<Batch>('GET', `/v1/batches/${batch.id}`);
    }
    const seconds = (performance.now() - startedAt) / 1000;

    const commits = Number(gitIn(repo, 'rev-list', '--count', `main..${batch.branch}`));
    const changed = gitIn(repo, 'diff', '--name-only', 'main', `${batch.branch}`).split('\n').length;
    console.log(
      `${options.jobs} one-file jobs on ${options.files} files, ${options.atOnce} at once, with a simulated model that answers at once.`,
    );
    console.log(`${machine}\n`);
    console.log(
      `The batch is ${batch.state}: ${commits} commits, ${changed} files changed, ${simulator.ledger().paidTwice} calls paid twice.`,
    );
    console.log(`${seconds.toFixed(1)} s from the POST to the end, or ${(seconds / options.jobs).toFixed(3)} s a job.`);
    if (batch.state !== 'succeeded' || commits !== options.jobs || changed !== options.jobs) process.exitCode = 1;
  } finally {
    await daemon.stop();
    await simulator.close();
  }
}

await new Command('npm run bench:landing --')
  .description("Lands many one-file jobs on a large repository, and reports Sluice's own time for each.")
  .option('--jobs <count>', 'jobs, each of which edits one file', count, 449)
  .option('--files <count>', 'files in the repository', count, 10_000)
  .option('--at-once <count>', 'max_concurrent', count, 8)
  .option('--workers <count>', 'worker processes', count, 1)
  .action(bench)
  .parseAsync();
