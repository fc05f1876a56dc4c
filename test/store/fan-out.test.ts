// One change can affect any number of waiting jobs. A script handles one page of them, and leaves the rest for the next.
import { expect, test } from 'vitest';
import { createScripts } from '../../src/store/scripts.ts';
import { openFleet } from './fleet.ts';

const PAGE = 250;
const WAITERS = 2 * PAGE + 10;
const many = (fields) => Array.from({ length: WAITERS }, (_, i) => ({ key: `w${i}`, ...fields(i) }));

/** Submits the job "first" and jobs that wait for it. `run` runs one script, without the follow-up that the store does. */
async function open(first, waiter) {
  const fleet = await openFleet();
  const id = await fleet.batch([{ key: 'first', ...first }, ...many(waiter)]);
  const batch = () => fleet.store.batches.get(id);
  return { fleet, id, batch, first: await fleet.job('first'), run: createScripts(fleet.client) };
}

const CASES = {
  'a stage opens': [{ stage: 0 }, () => ({ stage: 1 }), 'jobs/skip'],
  'a stage is cancelled': [{ stage: 0 }, (i) => ({ stage: 1 + (i % 2) }), 'jobs/cancel-job'],
  'a dependency is met': [{}, () => ({ depends_on: ['first'] }), 'jobs/skip'],
  'a dependency is cancelled': [{}, () => ({ depends_on: ['first'] }), 'jobs/cancel-job'],
  'a scope is released': [{ scope: ['src'] }, (i) => ({ scope: [`src/${i}`] }), 'jobs/skip'],
};

test.for(Object.keys(CASES))('when %s, each script visits one page of the waiting jobs', async (name) => {
  const [own, waiter, script] = CASES[name];
  const { fleet, batch, first, run } = await open(own, waiter);

  expect(await run(script, { id: first.id })).toMatchObject({ more: true });
  // A script reconciles one page of the jobs that it visits and queues the rest, so visiting them all would queue more.
  expect(await fleet.client.llen('sluice:agenda')).toBeLessThanOrEqual(PAGE + 1);

  const isCancelled = script === 'jobs/cancel-job';
  while ((await run('jobs/reconcile', {})).more) if (isCancelled) expect((await batch()).waiting.slot).toBeUndefined();
  const { state, counts, waiting } = await batch();
  expect({ state, cancelled: counts.cancelled, waiting }).toEqual(
    isCancelled
      ? { state: 'cancelled', cancelled: WAITERS + 1, waiting: {} }
      : { state: 'running', cancelled: 0, waiting: { slot: WAITERS } },
  );
});

test('a job that is added to a lower stage does not stop a stage that is opening, but later jobs wait for it', async () => {
  const { fleet, id, batch, first, run } = await open({ stage: 0 }, () => ({ stage: 1 }));
  await run('jobs/skip', { id: first.id });
  // The rest of the stage is set aside, so that the store's own follow-up does not release it before the jobs are added.
  await fleet.client.rename('sluice:agenda', 'later');
  await fleet.add(id, [
    { key: 'low', stage: 0 },
    { key: 'late', stage: 1 },
  ]);
  await fleet.client.rename('later', 'sluice:agenda');

  await fleet.store.maintenance.reconcile();

  expect((await batch()).waiting).toEqual({ slot: WAITERS + 1, stage: 1 });
  expect((await fleet.job('late')).waiting_on).toBe('stage');
});

test('when a window opens, each script visits one page of the waiting jobs', async () => {
  const fleet = await openFleet();
  await fleet.client.hset('sluice:schedule:night', 'closes_at', 1);
  const id = await fleet.batch(
    many(() => ({})),
    {},
    'night',
  );
  expect((await fleet.store.batches.get(id)).waiting).toEqual({ schedule: WAITERS });

  await createScripts(fleet.client)('schedules/delete', { name: 'night' });
  expect(await fleet.client.llen('sluice:agenda')).toBeLessThanOrEqual(PAGE + 1);

  await fleet.store.maintenance.reconcile();
  expect((await fleet.store.batches.get(id)).waiting).toEqual({ slot: WAITERS });
});
