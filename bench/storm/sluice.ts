import { startThrowaway } from '../src/cli/demo/throwaway.ts';
import type { Batch } from '../src/jobs/job.ts';
import { AT_ONCE, type Contender } from './contender.ts';
import { pollUntil } from './poll.ts';

const BIN = new URL('../dist/src/cli/main.js', import.meta.url);

/** The built daemon, with `provider` in its provider's table and nothing else tuned. */
export const sluice =
  (workers: number, provider: object): Contender =>
  async (heat) => {
    const { simulator, prompts, signal } = heat;
    const env = process.env;
    const daemon = await startThrowaway({
      bin: BIN,
      simulator,
      workers,
      maxConcurrent: AT_ONCE,
      provider,
      env,
      signal,
    });
    try {
      const { id } = await daemon.client<Batch>('POST', '/v1/batches', { jobs: prompts.map((prompt) => ({ prompt })) });
      await pollUntil(async () => (await daemon.client<Batch>('GET', `/v1/batches/${id}`)).state !== 'running', heat);
      const jobs = await daemon.jobsOf(id);
      return { attemptsSpent: jobs.reduce((sum, job) => sum + job.failed_attempts, 0) };
    } finally {
      await daemon.stop();
    }
  };
