import { BUILT_IN_SETTINGS } from '../../src/jobs/fields/settings.ts';
import { newId } from '../../src/jobs/ids.ts';
import { orderJobs } from '../../src/jobs/order.ts';
import { failed } from '../../src/jobs/outcome.ts';
import { startStore } from '../support/redis.ts';
import { until } from '../support/until.ts';

export const BRANCH = { repo: '/repo', branch: 'result' };
export const ROUTE = { provider: 'main', model: 'm' };
const SPEC = { ...BUILT_IN_SETTINGS, ...BRANCH, prompt: 'Work', agent: 'a', ...ROUTE, priority: 0 };
const FLEET_WIDE = /^sluice:(bull:.*|seq|events|counters|histograms|gauges:paused|limits|workers)$/;
const SLOTS = 4;
/** This is longer than a named lock's handover, and shorter than its fallback recheck. */
const SOON_MS = 5000;

/** Opens a store with no worker. The test starts and ends each attempt itself. */
export async function openFleet() {
  const { store, redis } = await startStore();
  const { client } = redis;
  const attempts = new Map();
  const newJobOf = (fields) => ({ id: newId('job'), spec: { ...SPEC, ...fields } });
  const planOf = (jobs, earlier) => ({ newJobs: jobs.map(newJobOf), order: orderJobs(jobs, earlier).order });
  const fieldsOf = (id, ...names) => client.hmget(`sluice:job:${id}`, ...names);

  /** Wakes the wait queues that would be due soon. */
  async function passTime() {
    for (const name of await client.zrangebyscore('sluice:rooms', '-inf', Date.now() + SOON_MS))
      await client.zadd('sluice:rooms', 0, name);
    await store.maintenance.releaseWaitQueues(0);
  }

  const fleet = {
    store,
    client,
    attempts,
    batches: [],

    async reset() {
      fleet.batches = [];
      await client.flushall();
      await client.hset('sluice:limits', 'max_concurrent', SLOTS);
    },
    async batch(jobs, spec = {}, schedule) {
      const { item } = await store.submissions.batch({ id: newId('batch'), spec, schedule }, planOf(jobs));
      fleet.batches.push(item.id);
      return item.id;
    },
    async add(id, jobs) {
      const members = await store.batches.members(id);
      const earlier = await members.stagesOf(jobs.flatMap(({ depends_on = [] }) => depends_on));
      if (!members.cancelled) await store.submissions.add(id, members, planOf(jobs, earlier));
    },
    lone: (fields) => store.submissions.job(newJobOf(fields)),

    jobs: async () => (await store.jobs.list({}, { limit: 1000 })).items,
    job: async (key) => (await fleet.jobs()).find((job) => job.key === key),
    /** Returns the jobs that BullMQ could hand to a worker. */
    async dispatched() {
      const { items } = await store.jobs.list({ state: 'queued' }, { limit: 1000 });
      const places = await Promise.all(items.map(({ id }) => fieldsOf(id, 'held', 'rooms')));
      return items.filter((_, i) => places[i].every((place) => place === null));
    },

    /** Claims the job's queue entry, and returns whether the job now runs. */
    async start({ id }) {
      const fence = Number((await fieldsOf(id, 'fence'))[0]);
      await until(`the queue entry of ${id}`, () => client.exists(`${store.queue.keyPrefix('queued')}${id}-${fence}`));
      attempts.set(id, await store.attempts.claim({ id, fence }, { id: 'w1', leaseMs: 600_000 }));
      return attempts.get(id) !== undefined;
    },
    succeed: ({ id }) =>
      store.attempts.finish(attempts.get(id), { kind: 'done', result: { text: 'Done.', commit: null, files: [] } }),
    fail: ({ id }, reason) => store.attempts.finish(attempts.get(id), failed(reason, 'It went wrong')),
    crash: ({ id }) => store.attempts.rescue({ id, fence: attempts.get(id).fence }),
    async retry({ id }) {
      for await (const deadLetter of store.deadLetters.find({ ids: [id] }))
        await store.deadLetters.retry(deadLetter, { from: 'checkpoint', spec: deadLetter.spec });
    },

    /** Lets every job that can run succeed. It calls `check` whenever as many jobs as possible have started. */
    async drain(check = async () => {}, { resume = false } = {}) {
      for (;;) {
        for (const id of resume ? fleet.batches : [])
          if ((await store.batches.get(id)).paused) await store.batches.update(id, { paused: false });
        await passTime();
        const dispatched = await fleet.dispatched();
        for (const job of dispatched) await fleet.start(job);
        await check();
        const [running] = (await store.jobs.list({ state: 'running' }, { limit: 1 })).items;
        if (running) await fleet.succeed(running);
        else if (dispatched.length === 0 && (await client.zcount('sluice:rooms', '-inf', Date.now() + SOON_MS)) === 0)
          return;
      }
    },

    /** Returns the content of every key except BullMQ's, sorted by key. */
    async dump() {
      const read = {
        string: (key) => client.get(key),
        hash: (key) => client.hgetall(key),
        list: (key) => client.lrange(key, 0, -1),
        set: async (key) => (await client.smembers(key)).sort((a, b) => a.localeCompare(b)),
        zset: (key) => client.zrange(key, 0, -1, 'WITHSCORES'),
        stream: (key) => client.xrange(key, '-', '+'),
      };
      const keys = (await client.keys('*'))
        .filter((key) => !key.startsWith('sluice:bull:'))
        .sort((a, b) => a.localeCompare(b));
      return Promise.all(keys.map(async (key) => [key, await read[await client.type(key)](key)]));
    },
    leftovers: async () => (await client.keys('*')).filter((key) => !FLEET_WIDE.test(key)),
  };
  await fleet.reset();
  return fleet;
}
