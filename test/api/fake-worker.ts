import { Queue } from 'bullmq';
import { onTestFinished } from 'vitest';
import { failed } from '../../src/jobs/outcome.ts';
import { Scheduler } from '../../src/planning/scheduler.ts';
import { silent } from '../support/redis.ts';
import { startApi } from './support.ts';

export const MINUTE = 60_000;
/** Next fires months from now, so a schedule that uses it runs only when a test makes it due. */
export const DISTANT_CRON = `0 3 1 ${((new Date().getUTCMonth() + 6) % 12) + 1} *`;

/** Moves a schedule's times, so that no test has to wait for them. */
export const scheduleClock = ({ client }, name) => ({
  makeDue: (agoMs = 0) => client.hset(`sluice:schedule:${name}`, 'next_at', Date.now() - agoMs),
  closeWindow: () => client.hset(`sluice:schedule:${name}`, 'closes_at', Date.now() - 1),
});

/** Starts the API in this process, with helpers that let the test act as the worker and run the scheduler. */
export async function startApiWithFakeWorker(options) {
  const api = await startApi({ config: { defaults: { model: 'test-model', max_attempts: 1 } }, ...options });
  const { store, redis } = api;
  const queue = new Queue('dead-letters', {
    connection: { path: redis.socket },
    prefix: 'sluice:bull',
    skipMetasUpdate: true,
  });
  onTestFinished(() => queue.close());

  async function claim({ id }) {
    const fence = Number(await redis.client.hget(`sluice:job:${id}`, 'fence'));
    return store.attempts.claim({ id, fence }, { id: 'w1', leaseMs: 10 * MINUTE });
  }
  const end = async (job, outcome) => store.attempts.finish(await claim(job), outcome);
  const kill = (job, reason = 'provider_error') => end(job, failed(reason, 'It went wrong.'));
  const read = ({ id }) => api.get(`/v1/jobs/${id}`);

  return {
    ...api,
    queue,
    claim,
    end,
    kill,
    read,
    succeed: (job) => end(job, { kind: 'done', result: { text: 'Done.', commit: null, files: [] } }),
    /** Creates one dead job for each reason, in that order. */
    async dead(...reasons) {
      const jobs = [];
      for (const reason of reasons) {
        jobs.push(await api.post('/v1/jobs', { prompt: 'Work' }));
        await kill(jobs.at(-1), reason);
      }
      return jobs;
    },
    async batch(body) {
      const { id } = await api.post('/v1/batches', body);
      return { id, jobs: (await api.get(`/v1/jobs?batch_id=${id}`)).items };
    },
    /** Each job's state, or what it waits on. */
    statuses: async (jobs) => (await Promise.all(jobs.map(read))).map((job) => job.waiting_on ?? job.state),
    /** The jobs in BullMQ's dead-letter queue, oldest first. */
    queued: async () => (await queue.getJobs(['waiting'], 0, -1, true)).map((entry) => entry.data.id),
    newScheduler: () => new Scheduler(api.context, silent),
  };
}
