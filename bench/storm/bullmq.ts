import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Queue, type RateLimiterOptions } from 'bullmq';
import { pino } from 'pino';
import { startEmbeddedRedis } from '../../src/redis-server/server.ts';
import { pollUntil } from '../poll.ts';
import type { WorkerSettings } from './bullmq-worker.ts';
import { AT_ONCE, type Contender } from './contender.ts';

const WORKER = new URL('bullmq-worker.ts', import.meta.url);
/** As in BullMQ's guide to retrying. The SDK's own two retries of each call come on top. */
const RETRIES = { attempts: 3, backoff: { type: 'exponential', delay: 1000 } };

/** The baseline without Sluice: one BullMQ job per agent, run in worker processes on the same Redis server. */
export const bullmq =
  (workers: number, jobsPerSecond?: number): Contender =>
  async (trial) => {
    const { simulator, prompts, signal } = trial;
    const dataDir = mkdtempSync(join(tmpdir(), 'sluice-bench-'));
    const undo: (() => unknown)[] = [() => rmSync(dataDir, { recursive: true, force: true })];
    try {
      const redis = await startEmbeddedRedis({ dataDir, env: process.env, log: pino({ level: 'silent' }) });
      undo.push(() => redis.stop());
      const queue = new Queue('agents', { connection: { path: redis.socket } });
      undo.push(() => queue.close());

      const settings: WorkerSettings = {
        queue: queue.name,
        socket: redis.socket,
        baseURL: simulator.url,
        apiKey: simulator.key,
        concurrency: Math.floor(AT_ONCE / workers),
        limiter: jobsPerSecond === undefined ? undefined : limiterOf(jobsPerSecond),
      };
      for (let started = 0; started < workers; started++) {
        // With an empty environment the SDK can find no other key or address.
        const child = fork(WORKER, [JSON.stringify(settings)], { env: {} });
        const exited = once(child, 'exit');
        undo.push(() => child.kill('SIGKILL') && exited);
        const isReady = await Promise.race([once(child, 'message', { signal }), exited.then(() => false)]);
        if (!isReady) throw new Error('A BullMQ worker could not start. Its reason is above.');
      }

      await queue.addBulk(prompts.map((prompt) => ({ name: 'agent', data: { prompt }, opts: RETRIES })));
      await pollUntil(async () => (await queue.getJobCountByTypes('completed', 'failed')) === prompts.length, trial);
      const attempts = (await queue.getJobs()).reduce((sum, job) => sum + job.attemptsMade, 0);
      return { attemptsSpent: attempts - (await queue.getCompletedCount()) };
    } finally {
      for (const step of undo.reverse()) await step();
    }
  };

/** BullMQ counts whole jobs in a window, so a fraction stretches the window. */
function limiterOf(jobsPerSecond: number): RateLimiterOptions {
  const max = Math.ceil(jobsPerSecond);
  return { max, duration: Math.round((1000 * max) / jobsPerSecond) };
}
