import { expect, test } from 'vitest';
import { createScripts } from '../../src/store/scripts.ts';
import { BRANCH, openFleet } from './fleet.ts';

const numbered = (count, more = () => ({})) => Array.from({ length: count }, (_, i) => ({ key: `j${i}`, ...more(i) }));

async function open(jobs, spec) {
  const fleet = await openFleet();
  const id = await fleet.batch(jobs, spec);
  const run = async (key, reason) => {
    const job = await fleet.job(key);
    expect(await fleet.start(job)).toBe(true);
    await (reason ? fleet.fail(job, reason) : fleet.succeed(job));
  };
  return {
    ...fleet,
    id,
    run,
    read: () => fleet.store.batches.get(id),
    pause: (paused) => fleet.store.batches.update(id, { paused }),
    states: async () => Object.fromEntries((await fleet.jobs()).map((job) => [job.key, job.waiting_on ?? job.state])),
  };
}

test('a batch that succeeded with no branch check, under an earlier release, does not run again when it is changed', async () => {
  const fleet = await open([{ key: 'a' }]);
  const job = await fleet.job('a');
  await fleet.start(job);
  const { attempts, branchChecks } = fleet.store;
  await attempts.finish(fleet.attempts.get(job.id), { kind: 'done', result: { text: '', commit: 'c0', files: [] } });
  await branchChecks.finish(fleet.id, await branchChecks.read(fleet.id, 'unchecked'), {});
  await fleet.client.hdel(`sluice:batch:${fleet.id}`, 'branch_check_for', 'branch_checked');
  const { ended_at } = await fleet.read();

  await fleet.pause(false);
  expect(await fleet.read()).toMatchObject({ state: 'succeeded', ended_at });
});

test('a running batch’s branch check backs off while it fails, and starts again from the shortest interval', async () => {
  const fleet = await open([{ key: 'a' }, { key: 'b' }]);
  const job = await fleet.job('a');
  await fleet.start(job);
  const { attempts, branchChecks } = fleet.store;
  await attempts.finish(fleet.attempts.get(job.id), { kind: 'done', result: { text: '', commit: 'c0', files: [] } });
  const dueAfter = async (...results) => {
    for (const result of results)
      await branchChecks.finish(fleet.id, await branchChecks.read(fleet.id, 'unchecked'), result);
    return Number(await fleet.client.zscore('sluice:branch-checks', fleet.id));
  };

  const refused = { failure: 'A hook refused the push' };
  const first = await dueAfter(refused);
  const late = await dueAfter(...Array(9).fill(refused));
  expect(late - first).toBeGreaterThan(14 * 60_000);
  expect(await dueAfter({}, refused)).toBeLessThan(late);
});

test('every waiting job says what it waits on and which jobs block it', async () => {
  const fleet = await open([
    { key: 'first', scope: ['src'], locks: ['db', 'port'] },
    { key: 'scope', scope: { read: ['src/a.ts'] } },
    { key: 'lock', locks: ['db', 'port'] },
    { key: 'dependency', depends_on: ['first'] },
    { key: 'stage', stage: 1 },
  ]);
  for (const job of await fleet.dispatched()) await fleet.start(job);

  const jobs = await fleet.jobs();
  const blocked = (waiting_on) => ({ waiting_on, blocked_by: [jobs[0].id] });
  expect(jobs.slice(1, 4)).toMatchObject([blocked('scope'), blocked('scope'), blocked('dependency')]);
  expect(jobs[4].blocked_by.toSorted()).toEqual(
    jobs
      .slice(0, 4)
      .map(({ id }) => id)
      .toSorted(),
  );
  expect((await fleet.read()).waiting).toEqual({ scope: 2, dependency: 1, stage: 1 });
});

test('a dead job and its dependents hold no scope, and a skip lets the dependents run', async () => {
  const fleet = await open([
    { key: 'a', scope: ['a'] },
    { key: 'b', scope: ['b'], depends_on: ['a'] },
    { key: 'c', scope: ['c'], depends_on: ['b'] },
    { key: 'other', scope: ['.'] },
  ]);
  await fleet.run('a', 'blocked');
  await fleet.drain();
  expect(await fleet.states()).toEqual({ a: 'dead', b: 'dependency', c: 'dependency', other: 'succeeded' });
  expect((await fleet.read()).state).toBe('incomplete');

  await fleet.store.jobs.skip((await fleet.job('a')).id);
  await fleet.drain();
  expect(await fleet.read()).toMatchObject({ state: 'succeeded', counts: { succeeded: 3, skipped: 1 } });
});

test('a cancellation reaches the end of a chain too long for one script, and the later stages', async () => {
  const chain = numbered(600, (i) => ({ depends_on: i > 0 ? [`j${i - 1}`] : [] }));
  const fleet = await open([...chain, { key: 'later', stage: 1 }, { key: 'unrelated' }]);

  await fleet.store.jobs.cancel((await fleet.job('j0')).id);

  expect((await fleet.read()).counts).toMatchObject({ cancelled: 601, queued: 1 });
  expect((await fleet.job('unrelated')).waiting_on).toBe('slot');
});

test('a huge batch holds only enough queue entries to fill the slots, even if all its jobs become due together', async () => {
  const run_at = new Date(Date.now() + 3_600_000).toISOString();
  const fleet = await open(numbered(20, () => ({ run_at })));
  const jobs = await fleet.jobs();
  for (const job of jobs) await fleet.client.hset(`sluice:job:${job.id}`, 'run_at', 1, 'wake_at', 1);

  for (const job of jobs) await fleet.start(job);

  expect((await fleet.read()).counts.running).toBe(0);
  expect((await fleet.dispatched()).map(({ key }) => key)).toEqual(['j0', 'j1', 'j2', 'j3']);
});

test.each([
  ['cancelled', ({ store, id }) => store.batches.cancel(id), 'cancelled'],
  ['paused', ({ pause }) => pause(true), 'succeeded'],
])('a job whose worker died mid-landing finishes though its batch is %s', async (_, stop, state) => {
  const fleet = await open([{ key: 'a' }]);
  const job = await fleet.job('a');
  await fleet.start(job);
  await fleet.store.landings.propose(
    fleet.attempts.get(job.id),
    BRANCH,
    { commit: 'c', files: [], text: '' },
    Buffer.from('p'),
  );
  await stop(fleet);
  await fleet.crash(job);

  await fleet.drain();

  expect(await fleet.read()).toMatchObject({ state, counts: { succeeded: 1 } });
});

test('a canary survives a pause, reruns its own dead job, and holds the rest until it is resumed', async () => {
  const fleet = await open(numbered(6), { canary: 2 });
  await fleet.pause(true);
  await fleet.pause(false);
  await fleet.run('j0', 'blocked');
  await fleet.drain();
  const held = { paused: true, pause_reason: expect.stringContaining('canary'), waiting: { paused: 4 } };
  expect(await fleet.read()).toMatchObject({ ...held, counts: { dead: 1, succeeded: 1 } });

  await fleet.retry(await fleet.job('j0'));
  await fleet.drain();
  expect(await fleet.read()).toMatchObject({ ...held, counts: { succeeded: 2 } });

  await fleet.pause(false);
  await fleet.drain();
  expect(await fleet.read()).toMatchObject({ state: 'succeeded', paused: false });
});

test('a batch pauses itself when its first jobs die for the same reason, and a retry lifts the pause', async () => {
  const fleet = await open(numbered(8), { max_concurrent: 1 });
  for (const { key } of numbered(5)) await fleet.run(key, 'refused');
  expect(await fleet.read()).toMatchObject({ paused: true, pause_reason: expect.stringContaining('refused') });

  await fleet.retry(await fleet.job('j0'));
  await fleet.drain();
  expect(await fleet.read()).toMatchObject({ paused: false, counts: { succeeded: 4, dead: 4 } });
});

test.each([
  ['of a spent budget', Array(6).fill('budget_exceeded')],
  ['in different ways', ['blocked', ...Array(5).fill('refused')]],
  ['after one has succeeded', [undefined, ...Array(5).fill('refused')]],
])('a batch continues when its jobs die %s', async (_, reasons) => {
  const fleet = await open(numbered(8), { max_concurrent: 1 });
  for (const [i, reason] of reasons.entries()) await fleet.run(`j${i}`, reason);
  expect((await fleet.read()).paused).toBe(false);
});

test('a user’s pause holds for a job that dies and is retried', async () => {
  const fleet = await open([{ key: 'a' }]);
  const job = await fleet.job('a');
  await fleet.start(job);
  await fleet.pause(true);
  await fleet.fail(job, 'blocked');
  await fleet.retry(job);

  await fleet.drain();

  expect(await fleet.states()).toEqual({ a: 'paused' });
});

test('paging through a batch whose jobs are still being created leaves no job out', async () => {
  const fleet = await openFleet();
  const { store, client } = fleet;
  store.batches.processPending = async () => {};
  // The fixed order is 0, 3, 4, 1, 2.
  const id = await fleet.batch(numbered(5, (i) => ({ stage: i === 1 || i === 2 ? 1 : 0 })));

  const pages = [];
  for (let after = 0; after !== undefined; ) {
    const { items, next } = await store.jobs.list({ owner: id }, { limit: 100, after });
    pages.push(items.map(({ key }) => key));
    after = next;
    // The newest jobs come first, so that order does not wait for the rest.
    expect((await store.jobs.list({ owner: id }, { limit: 100, newestFirst: true })).next).toBeUndefined();
    await createScripts(client)('jobs/create-batch-jobs', { id, limit: 2 });
  }
  expect(pages).toEqual([[], ['j0'], ['j1'], ['j2', 'j3', 'j4']]);
});
