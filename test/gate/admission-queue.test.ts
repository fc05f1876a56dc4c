import { expect, test } from 'vitest';
import { simulate } from '../support/daemon.ts';
import { until } from '../support/until.ts';
import { answering, startGate } from './open-gate.ts';

/** A provider that takes one call at a time, and is kept busy until `release`. */
async function busy() {
  const main = await simulate({ script: answering, fault: ({ task }) => (task === 'blocker' ? 'hang' : undefined) });
  const spare = await simulate({ script: answering });
  const provider = { max_in_flight: 1, requests_per_minute: 60_000, burst_seconds: 60 };
  const gate = await startGate({ main, spare }, { provider });
  const blocker = await gate.job('blocker');
  void blocker.complete();
  await until('the first call to arrive', () => main.inFlight() === 1);
  return { main, gate, release: blocker.cancel };
}

test('calls are admitted by priority, then retries, then started before new, then by arrival, and report what they wait on', async () => {
  const { main, gate, release } = await busy();
  const jobs = [
    await gate.job('low', { priority: -1, started: true }),
    await gate.job('new1'),
    await gate.job('new2'),
    await gate.job('started', { started: true }),
    await gate.job('retry'),
    await gate.job('high', { priority: 1 }),
  ];
  jobs[4].caller.isRetrying = true;
  const answers = Promise.all(jobs.map((job) => job.complete()));
  await until('the wait to show', async () => (await jobs[0].read()).waiting_on === 'rate_limit');

  release();
  await answers;
  expect(main.calls.map((call) => call.task)).toEqual(['blocker', 'high', 'retry', 'started', 'new1', 'new2', 'low']);
  expect((await jobs[0].read()).waiting_on).toBeNull();
});

test('a call that is cancelled while it waits is never sent', async () => {
  const { main, gate, release } = await busy();
  const job = await gate.job('cancelled');
  const asked = job.complete();
  job.cancel();
  expect(await asked).toEqual({ kind: 'revoked' });

  release();
  await gate.complete('next');
  expect(main.calls.map((call) => call.task)).toEqual(['blocker', 'next']);
});

test('even the first call in the queue gives up its slot when a job for another provider needs one', async () => {
  const { gate } = await busy();
  await gate.submit('elsewhere', { provider: 'spare' });
  expect(await gate.complete('a')).toMatchObject({ kind: 'wait', wait: { on: 'rate_limit' } });
});

test('a raised max_in_flight frees a call that is already waiting', async () => {
  const { gate } = await busy();
  const asked = gate.complete('a');
  await gate.store.limits.override({ providers: { main: { max_in_flight: 2 } } });
  expect(await asked).toMatchObject({ kind: 'reply' });
});
