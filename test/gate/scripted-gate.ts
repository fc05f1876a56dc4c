import { readLua } from '../../src/store/assemble.ts';
import { createCalls } from '../../src/store/gate/calls.ts';
import { createScripts } from '../../src/store/scripts.ts';
import { startRedis } from '../support/redis.ts';

export const START = Date.UTC(2027, 0, 31, 12);
export const DAY = '2027-01-31';
export const NOTHING = { requests: 1, input_tokens: 0, output_tokens: 0, tokens: 0 };

const CLOCK = "local now = tonumber(redis.call('GET', 'clock'))";

/** The gate's Lua scripts on a real Redis, with a clock that moves only when it is told to. */
export async function startScriptedGate(limits = {}) {
  const { client } = await startRedis();
  const run = createScripts(client, (name) => (name === 'lib/core/clock' ? CLOCK : readLua(name)));
  const calls = createCalls({ redis: client, run });
  let serial = 0;

  const gate = {
    client,
    calls,
    now: START,
    /** `provider` holds the limits of the provider "p", and `fleet` the rest. */
    async reset({ provider = {}, ...fleet }) {
      gate.now = START;
      const inForce = JSON.stringify({ ...fleet, providers: { p: provider } });
      await client.multi().flushall().set('clock', START).hset('sluice:limits', 'in_force', inForce).exec();
    },
    async advance(ms) {
      gate.now += ms;
      await client.set('clock', gate.now);
    },
    /** Requests admission for one call of a running job. The result can be passed to `settle` and `observe`. */
    async admit(job, { worker = 'w', model = 'm', input = 0, output = 0, record = {}, ...more } = {}) {
      const call = more.call ?? `call-${++serial}`;
      await client.hsetnx(`sluice:job:${job}`, 'state', 'running');
      await client.hset(`sluice:job:${job}`, { fence: 1, ...record });
      const waiter = {
        call,
        job,
        fence: 1,
        rank: 1,
        since: gate.now,
        waited: 0,
        need: { input_tokens: input, output_tokens: output },
        weight: 1,
        reserves_cap: false,
        cap: 1000,
        min_cap: 100,
        max_input: input,
        ...more,
      };
      const [admission] = await calls.admit({ provider: 'p', model, worker, day: DAY, left: [], requests: [waiter] });
      return { ...admission, worker, call };
    },
    settle: ({ worker, call }, { bill, ...feedback } = {}) =>
      calls.settle({ worker, call, usage: { outcome: 'ok', ...bill }, ...feedback }),
    observe: ({ worker, call }, readings) =>
      calls.observe({ worker, call, throttled: false, readings, probe_in: 60_000 }),
    reap: (worker) => run('gate/reap-worker', { worker }),
    pool: async (model) => (await calls.pools()).find((pool) => pool.model === model),
    async levels(model) {
      const buckets = Object.values((await gate.pool(model)).buckets);
      return Object.fromEntries(buckets.map(({ dimension, level }) => [dimension, level]));
    },
  };
  await gate.reset(limits);
  return gate;
}
