import { expect, test } from 'vitest';
import { withBundling } from '../../src/store/bundle.ts';
import { isOutage } from '../../src/store/connection.ts';
import { createScripts } from '../../src/store/scripts.ts';
import { startRedis } from '../support/redis.ts';
import { openFleet, ROUTE } from './fleet.ts';

async function open() {
  const { client } = await startRedis();
  const [sent, scripts] = [[], createScripts(client)];
  const run = withBundling((name, ...rest) => (sent.push(name), scripts(name, ...rest)), client);
  for (const id of ['a', 'b']) await client.hset(`sluice:job:${id}`, { state: 'running', fence: 1 });
  const save = (id, fence, revision, ...entries) =>
    run('jobs/checkpoint', { id, fence, revision, fields: { turns: revision }, events: [] }, '', ...entries);
  return { client, run, save, sent, transcriptOf: (id) => client.lrange(`sluice:job:${id}:transcript`, 0, -1) };
}

test('scripts that are called together run as one, each with its own values and its own result', async () => {
  const { save, sent, transcriptOf } = await open();
  const saved = [save('a', 1, 1, 'a1', 'a2'), save('b', 0, 1, 'stale'), save('b', 1, 1), save('a', 1, 2, 'a3')];

  expect(await Promise.all(saved)).toEqual([true, false, true, true]);
  expect(sent).toEqual(['bundle']);
  expect([await transcriptOf('a'), await transcriptOf('b')]).toEqual([['a1', 'a2', 'a3'], []]);
});

test('a script that is not bundled sees the writes of earlier calls, and none of later ones', async () => {
  const { run, save } = await open();
  const [, { record }] = await Promise.all([save('a', 1, 1), run('jobs/read', { id: 'a' }), save('a', 1, 2)]);
  expect(record.turns).toBe('1');
});

test('many calls are split into several bundles, and keep their order', async () => {
  const { save, sent, transcriptOf } = await open();
  const entries = Array.from({ length: 150 }, (_, i) => `${i}`);
  await Promise.all(entries.map((entry, i) => save('a', 1, i + 1, entry)));
  expect(await transcriptOf('a')).toEqual(entries);
  // Two small bundles go at once, and the rest wait until a bundle is full.
  expect(sent).toHaveLength(4);
});

test.for([
  ['OOM', 'maxmemory'],
  ['NOREPLICAS', 'min-replicas-to-write'],
])('when Redis refuses writes with %s, the bundle fails as an outage', async ([code, setting]) => {
  const { client, save, transcriptOf } = await open();
  await client.config('SET', setting, 1);

  const errors = await Promise.all(['a', 'b'].map((id) => save(id, 1, 1, 'entry').catch((error) => error)));

  expect(errors.map(isOutage)).toEqual([true, true]);
  expect(errors[0].message).toMatch(new RegExp(`^${code} `));
  expect(await transcriptOf('a')).toEqual([]);
});

/** Runs the jobs "good" and "bad", each with an open model call. The job "next" depends on "good". */
async function startTwoJobs() {
  const fleet = await openFleet();
  await fleet.batch([{ key: 'good' }, { key: 'next', depends_on: ['good'] }], { budget_tokens: 10_000 });
  await fleet.batch([{ key: 'bad', scope: ['src'], locks: ['db'] }], { budget_tokens: 10_000 });
  const limits = { providers: { main: { requests_per_minute: 6000, burst_seconds: 60 } } };
  await fleet.client.hset('sluice:limits', 'in_force', JSON.stringify(limits));
  const [good, bad] = [await fleet.job('good'), await fleet.job('bad')];
  for (const { id } of [good, bad]) {
    await fleet.start({ id });
    const { fence, journal } = fleet.attempts.get(id);
    await journal.save({
      entries: [ENTRY],
      snapshot: { id: 'old', data: Buffer.from('old') },
      runnerState: { append: ['old'] },
    });
    const need = { input_tokens: 10, output_tokens: 10 };
    const request = { call: id, job: id, fence, rank: 0, since: 0, waited: 0, need, weight: 1, ...CAPS };
    const args = { ...ROUTE, worker: 'w1', day: '2027-01-31', left: [], requests: [request] };
    expect(await fleet.store.calls.admit(args)).toMatchObject([{ kind: 'go' }]);
  }
  const run = withBundling(createScripts(fleet.client), fleet.client);
  return { fleet, good, bad: { ...bad, fence: fleet.attempts.get(bad.id).fence }, run };
}

const ENTRY = { type: 'input', text: 'Work' };
const CAPS = { cap: 100, min_cap: 10, max_input: 10 };
const USAGE = { outcome: 'ok', tokens: { input_tokens: 7 } };
const settle = ({ id }, usage) => ['gate/settle', { worker: 'w1', call: id, served: true, usage }];
const finish = ({ id, fence }, args) => ['jobs/finish', { id, fence, ...args }];

/** Each returns a call for the job "bad" that fails, most of them after several writes. */
const FAILING_CALLS = {
  'a settle with malformed usage': (bad) => settle(bad, { outcome: 'ok', tokens: { input_tokens: 'many' } }),
  'a settle whose deferred write fails': async (bad, client) => {
    await client.hset(`sluice:job:${bad.id}`, 'input_tokens', 'corrupt');
    return settle(bad, USAGE);
  },
  'a checkpoint with a malformed event': ({ id, fence }) => [
    'jobs/checkpoint',
    {
      id,
      fence,
      revision: 2,
      snapshot_id: 'new',
      state_lines: 1,
      resets_state: true,
      fields: { turns: 1, note: 'New', entries: false },
      events: [{ type: 'job.turn' }, { type: {} }],
    },
    'new',
    'entry',
    'new',
  ],
  'arguments that cannot be decoded': (bad) => finish(bad, { state: 'succeeded', result: '\ud800' }),
  'a finish that fails after the state has changed': (bad) =>
    finish(bad, { state: 'dead', spends: 'attempt', error: { reason: 'blocked', message: 'No' }, data: {} }),
  'a finish whose follow-up work fails': async (bad, client) => {
    await client.set(`sluice:job:${bad.id}:dependents`, 'corrupt');
    return finish(bad, { state: 'succeeded', commits: '["c0ffee"]' });
  },
};

test.for(Object.keys(FAILING_CALLS))('%s writes nothing, and fails no other script in its bundle', async (name) => {
  const { fleet, good, bad, run } = await startTwoJobs();
  const failing = await FAILING_CALLS[name](bad, fleet.client);

  const before = await fleet.dump();
  await expect(run(...failing)).rejects.toThrow();
  expect(await fleet.dump()).toEqual(before);

  const calls = [settle(good, USAGE), failing, finish(fleet.attempts.get(good.id), { state: 'succeeded' })];
  const [settled, failed, finished] = await Promise.allSettled(calls.map((call) => run(...call)));

  expect(settled).toEqual({ status: 'fulfilled', value: true });
  expect(failed.reason.message).toContain(failing[0]);
  expect(finished.value).toMatchObject({ applied: true, add: [{ id: (await fleet.job('next')).id }] });
  expect(await fleet.job('good')).toMatchObject({ state: 'succeeded', usage: { input_tokens: 7 } });
  expect(await fleet.client.hget(`sluice:batch:${good.batch_id}`, 'held_tokens')).toBe('0');
  expect(await fleet.store.calls.pools()).toMatchObject([{ in_flight: 1 }, { in_flight: 1 }]);
  expect(await fleet.client.hkeys('sluice:worker:w1:calls')).toEqual([bad.id]);
  const ofBadJob = (dump) => dump.filter(([key]) => key.includes(bad.id) || key.includes(bad.batch_id));
  expect(ofBadJob(await fleet.dump())).toEqual(ofBadJob(before));
});

test("a repeated finish does not drop another job's queue entry from the bundle", async () => {
  const { fleet, good, bad, run } = await startTwoJobs();
  const requeue = { state: 'queued', wait: { on: 'backoff', for_ms: 1000 } };
  const calls = [finish(fleet.attempts.get(good.id), requeue), finish({ ...bad, fence: 0 }, requeue)];

  const [, last] = await Promise.all(calls.map((call) => run(...call)));

  expect(last).toMatchObject({ applied: false, add: [{ id: good.id }] });
});
