import { expect, test } from 'vitest';
import { BUILT_IN_SETTINGS } from '../../src/jobs/fields/settings.ts';
import { newId } from '../../src/jobs/ids.ts';
import { failed, REQUEUE } from '../../src/jobs/outcome.ts';
import { createScripts } from '../../src/store/scripts.ts';
import { startStore } from '../support/redis.ts';
import { until } from '../support/until.ts';

const SPEC = {
  ...BUILT_IN_SETTINGS,
  prompt: 'Work',
  agent: 'general-purpose',
  provider: 'main',
  model: 'm',
  priority: 0,
};
const BRANCH = { repo: '/repo', branch: 'result' };
const REVOKED = { outcome: { kind: 'revoked' } };
const INPUT = { type: 'input', messages: [] };
const landingOf = (commit) => ({ commit, files: ['a.txt'], text: 'Done.' });

async function open() {
  const { store, redis } = await startStore();
  const fenceOf = async (id) => Number(await redis.client.hget(`sluice:job:${id}`, 'fence'));
  const claim = async (id, worker = 'w1') =>
    store.attempts.claim({ id, fence: await fenceOf(id) }, { id: worker, leaseMs: 600_000 });
  const submit = async (more) =>
    (await store.submissions.job({ id: newId('job'), spec: { ...SPEC, ...more } })).item.id;
  const start = async (more) => claim(await submit(more));
  const entriesOf = async ({ id }) => (await store.jobs.transcript(id, { limit: 10 })).items;
  return { store, client: redis.client, run: createScripts(redis.client), claim, submit, start, entriesOf };
}

test.each([
  ['was rescued and taken over', ({ store, claim }, id) => store.workers.reap('w1').then(() => claim(id, 'w2'))],
  [
    'was rescued and taken again by the same worker',
    ({ store, claim }, id) => store.workers.reap('w1').then(() => claim(id)),
  ],
  ['was cancelled', ({ store }, id) => store.jobs.cancel(id)],
])('an attempt whose job %s can write nothing', async (_, lose) => {
  const world = await open();
  const { store } = world;
  const stale = await world.start();
  await lose(world, stale.id);
  const before = await store.jobs.get(stale.id);

  const snapshot = { id: 's', data: Buffer.from('files') };
  await expect(stale.journal.save({ entries: [INPUT], snapshot })).rejects.toMatchObject(REVOKED);
  await expect(store.landings.propose(stale, BRANCH, landingOf('c1'), Buffer.from('pack'))).rejects.toMatchObject(
    REVOKED,
  );
  expect(await store.attempts.finish(stale, failed('timeout', 'Late'))).toBeUndefined();
  expect(await store.attempts.rescue(stale)).toBeUndefined();
  const entry = { id: stale.id, fence: stale.fence };
  expect(await store.attempts.claim(entry, { id: 'w1', leaseMs: 1000 })).toBeUndefined();
  expect(await store.workers.heartbeat('w1', 1000, [entry])).toEqual([entry]);

  expect(await store.jobs.get(stale.id)).toEqual(before);
  expect(await world.entriesOf(stale)).toEqual([]);
  expect(await store.jobs.snapshot(stale.id)).toBeUndefined();
  expect(await store.landings.status(stale.id, BRANCH)).toEqual({});
});

test('a claim, a checkpoint and an outcome that are sent twice count once', async () => {
  const { store, run, submit, entriesOf } = await open();
  const entry = { id: await submit(), fence: 1 };
  const twice = async (...call) => [await run(...call), await run(...call)];

  const [claimed, again] = await twice('jobs/claim', { ...entry, worker: 'w1', lease: 1000, token: 'one' });
  expect(claimed.record.state).toBe('running');
  expect(again).toEqual(claimed);

  const checkpoint = { ...entry, revision: 1, fields: { entries: 1 }, events: [] };
  expect(await twice('jobs/checkpoint', checkpoint, '', JSON.stringify(INPUT))).toEqual([true, true]);
  expect(await entriesOf(entry)).toEqual([INPUT]);

  const error = { reason: 'timeout', message: 'Late' };
  const [ended, repeated] = await twice('jobs/finish', {
    ...entry,
    state: 'queued',
    wait: { on: 'slot' },
    spends: 'attempt',
    error,
  });
  expect(ended).toMatchObject({ applied: true, add: [{ id: entry.id, fence: 2 }] });
  expect(repeated).toMatchObject({ applied: false, add: ended.add });
  expect(await store.jobs.get(entry.id)).toMatchObject({ failed_attempts: 1, errors: [error] });
});

test('a checkpoint is refused if Redis has lost the one before it', async () => {
  const { client, start, entriesOf } = await open();
  const attempt = await start();
  await attempt.journal.save({ entries: [INPUT] });
  await client
    .multi()
    .del(`sluice:job:${attempt.id}:transcript`)
    .hdel(`sluice:job:${attempt.id}`, 'revision', 'entries')
    .exec();

  await expect(attempt.journal.save({ entries: [INPUT] })).rejects.toMatchObject(REVOKED);
  expect(await entriesOf(attempt)).toEqual([]);
});

test('a checkpoint that fails also fails the later ones, even if nobody awaited it', async () => {
  const { store, start, entriesOf } = await open();
  const attempt = await start();
  await store.jobs.cancel(attempt.id);

  void attempt.journal.save({ entries: [INPUT] }).catch(() => {});

  await expect(attempt.journal.saved).rejects.toMatchObject(REVOKED);
  await expect(attempt.journal.save({ entries: [INPUT] })).rejects.toMatchObject(REVOKED);
  expect(await entriesOf(attempt)).toEqual([]);
});

test('a pending failure and the working time survive a crash or a wait, but not a failed attempt', async () => {
  const { store, start, claim } = await open();
  const pendingFailure = { reason: 'timeout', message: 'Late' };
  const first = await start();
  await first.journal.save({ pendingFailure, workedMs: 1234 });

  await store.workers.reap('w1');
  await store.attempts.finish(await claim(first.id), REQUEUE);
  const resumed = await claim(first.id);
  expect(resumed.journal).toMatchObject({ pendingFailure, workedMs: 1234 });

  await store.attempts.finish(resumed, { kind: 'failed', ...pendingFailure });
  expect((await claim(first.id)).journal).toMatchObject({ pendingFailure: undefined, workedMs: 0 });
});

test('only deaths with no checkpoint between them make a crash loop', async () => {
  const { store, submit, claim } = await open();
  const id = await submit();
  const states = [];
  for (const saves of [false, false, true, false, false]) {
    const { journal } = await claim(id);
    if (saves) await journal.save({ entries: [INPUT] });
    await store.workers.reap('w1');
    states.push((await store.jobs.get(id)).state);
  }
  expect(states).toEqual(['queued', 'queued', 'queued', 'queued', 'dead']);
});

test('a queue entry that is delivered again requeues its job instead of running it twice', async () => {
  const { store, start, claim } = await open();
  const { id } = await start();

  expect(await claim(id, 'w2')).toBeUndefined();
  expect(await store.jobs.get(id)).toMatchObject({ state: 'queued', failed_attempts: 0 });
});

test('a worker whose lease expired gets a grace period, and is not reaped if it comes back', async () => {
  const { store, client, start } = await open();
  const { id } = await start();
  await client.zadd('sluice:workers', 0, 'w1');

  expect(await store.workers.expired()).toEqual([]);
  await until('the grace to pass', async () => (await store.workers.expired()).includes('w1'));
  await store.workers.heartbeat('w1', 600_000, []);
  await store.workers.reap('w1', { unlessAlive: true });

  expect((await store.jobs.get(id)).state).toBe('running');
});

test('a branch has one landing at a time, and its job can be neither cancelled nor dead-lettered until it is closed', async () => {
  const { store, start, claim } = await open();
  const [first, second] = [await start({ max_attempts: 1 }), await start()];
  const data = Buffer.from([0, 255]);
  await store.landings.propose(first, BRANCH, landingOf('c1'), data);
  await store.landings.propose(second, BRANCH, landingOf('c2'), data);
  await store.landings.close(BRANCH, 'c2', true);

  expect(await store.landings.status(second.id, BRANCH)).toEqual({
    pending: { ...landingOf('c1'), jobId: first.id, data },
  });
  expect(await store.jobs.cancel(first.id)).toBe('too_late');
  expect(await store.attempts.finish(first, failed('runner_failed', 'Broke'))).toMatchObject({ state: 'queued' });

  const resumed = await claim(first.id);
  await store.landings.close(BRANCH, 'c1', false);
  expect(await store.attempts.finish(resumed, failed('landing_failed', 'Refused'))).toMatchObject({ state: 'dead' });
});

test('setting the cap that is already in force writes nothing', async () => {
  const { store, client } = await open();
  const cap = { max_concurrent: 3, paused: false };
  await store.queue.setCap(cap);
  const logged = await client.xlen('sluice:bull:jobs:events');

  await store.queue.setCap(cap);

  expect(await client.xlen('sluice:bull:jobs:events')).toBe(logged);
});
