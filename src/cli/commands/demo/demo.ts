import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { SignInCode } from '../../../api/sign-in.ts';
import { commandLine } from '../../../client/format.ts';
import { step } from '../../../client/next-steps/steps.ts';
import { inPackage } from '../../../config/package.ts';
import type { Report } from '../../../jobs/report.ts';
import { describeSteps, toDefineCommand } from '../../format/next-steps.ts';
import { signInLink } from '../../format/sign-in-link.ts';
import { SMALL_MODEL } from './batch.ts';
import type { BatchStatus } from './follow.ts';
import { Narrator } from './narrator.ts';
import { startProvider } from './provider.ts';
import { makeRepository } from './repository.ts';
import { SCRIPTS } from './scripts.ts';
import { runStory } from './story.ts';
import { summarize } from './summary.ts';
import { MODEL, PRICES, startTempDaemon, type TempDaemon } from './temp-daemon.ts';
import { EXIT_WAIT_MINUTES, START_WAIT_SECONDS, UserPrompts } from './user-prompts.ts';
import { WorkerTracker } from './worker-tracker.ts';

const WORKERS = 2;
const MAX_CONCURRENT = 8;

const EXIT = { succeeded: 0, failed: 1, interrupted: 130 };

const INTRODUCTION = `The provider and its models are simulated: no key is needed, and nothing is paid.
The daemon, its workers, Redis, git and every command are real.`;

const NEXT_STEPS = [
  step.audit('See what Claude Code’s subagents lost', [], {}),
  { label: 'Read the tutorial, to start on real work', command: commandLine(['more', inPackage('docs/tutorial.md')]) },
];

const NOTICE =
  'Demo: the provider, its models and the money are simulated. The daemon, its workers, Redis and git are real.';

const SMALL_PRICES = {
  input_usd_per_million: 1,
  output_usd_per_million: 5,
  cache_read_usd_per_million: 0.1,
  cache_write_usd_per_million: 1.25,
};

const PROVIDER = {
  models: { [SMALL_MODEL]: SMALL_PRICES, [MODEL]: PRICES },
  probe_seconds: 1,
  // These limits give the dashboard rate-limit buckets to show, and are high enough not to slow the run.
  requests_per_minute: 600,
  tokens_per_minute: 600_000,
  burst_seconds: 10,
};

type Terminal = Pick<NodeJS.Process, 'env' | 'stdin' | 'stdout'>;

/** `sluice demo`. Returns the exit code. */
export async function demo({ env, stdin, stdout }: Terminal, stopped: Promise<void>): Promise<number> {
  const interruption = new AbortController();
  void stopped.then(() => interruption.abort());
  const narrator = new Narrator(stdout);
  const prompts = stdin.isTTY && stdout.isTTY && !env.CI ? new UserPrompts(stdin) : undefined;
  narrator.print(INTRODUCTION);
  try {
    return (await runDemo(env, narrator, prompts, interruption.signal)) ? EXIT.succeeded : EXIT.failed;
  } catch (error) {
    if (!interruption.signal.aborted) throw error;
    narrator.print('\nStopped. The demo has left nothing behind.');
    return EXIT.interrupted;
  }
}

async function runDemo(
  env: NodeJS.ProcessEnv,
  narrator: Narrator,
  prompts: UserPrompts | undefined,
  signal: AbortSignal,
): Promise<boolean> {
  const repo = mkdtempSync(join(tmpdir(), 'sluice-demo-'));
  const discardRepo = (): void => rmSync(repo, { recursive: true, force: true, maxRetries: 5 });
  process.once('exit', discardRepo);

  const cleanups: (() => unknown)[] = [];
  try {
    await makeRepository(repo, env);
    const provider = await startProvider();
    const { simulator } = provider;
    cleanups.push(() => simulator.close());

    const workers = new WorkerTracker();
    const daemon = await startTempDaemon({
      simulator,
      workers: WORKERS,
      maxConcurrent: MAX_CONCURRENT,
      provider: PROVIDER,
      config: { dashboard_notice: NOTICE },
      env,
      onLog(entry) {
        workers.onLog(entry);
        prompts?.onLog(entry);
      },
      signal,
    });
    cleanups.push(() => daemon.stop());

    narrator.tell(
      `Sluice is up at ${daemon.url} with ${WORKERS} workers.`,
      `It will remove \`expr\` from ${SCRIPTS.length} shell scripts, ${MAX_CONCURRENT} at a time. Each job tries`,
      'a codemod, a small model and a large one, and must pass a test and a reviewer.',
      `Watch them at ${await linkTo(daemon, '/?range=5m')}`,
    );
    if (prompts) {
      narrator.print(`  They start when you open the link, when you press Enter, or in ${START_WAIT_SECONDS} s.`);
      await prompts.beforeBatch(signal);
      signal.throwIfAborted();
    }
    const status = await runStory({ repo, daemon, provider, workers, narrator, signal }).finally(() =>
      narrator.close(),
    );
    const { id } = status.batch;
    const report = await daemon.client<Report>('GET', `/v1/batches/${id}/report`);

    process.off('exit', discardRepo);
    narrator.print(...summarize({ ...status, report, repo, simulator }));
    if (prompts) {
      narrator.print(
        '',
        'Review the results, and answer the job that has a question:',
        `  ${await linkTo(daemon, `/batches/${id}/review`)}`,
        `The dashboard stays up until Enter or Ctrl-C, for up to ${EXIT_WAIT_MINUTES} minutes.`,
      );
    }
    narrator.print('', ...describeSteps([...toDefineCommand(), ...NEXT_STEPS]));
    await prompts?.afterBatch(signal);
    return wentAsPlanned(status);
  } finally {
    for (const cleanup of cleanups.reverse()) await cleanup();
  }
}

const linkTo = async ({ url, client }: TempDaemon, page: string): Promise<string> =>
  signInLink(url + page, await client<SignInCode>('POST', '/v1/sign-in-codes'));

/** The one job that asks a question is meant to stay dead, so that the dashboard has a failure to act on. */
const wentAsPlanned = ({ batch, jobs }: BatchStatus): boolean =>
  batch.publication?.state === 'done' &&
  jobs.every(({ state, last_error }) => state === 'succeeded' || last_error?.reason === 'blocked');
