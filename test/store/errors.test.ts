import { expect, test } from 'vitest';
import { failed } from '../../src/jobs/outcome.ts';
import { openFleet } from './fleet.ts';

test('a job keeps the reason and time of every error, but shortens and then drops old messages', async () => {
  const fleet = await openFleet();
  const { item } = await fleet.lone({});
  const message = 'é'.repeat(2000);
  const earlier = Array.from({ length: 120 }, (_, at) => ({ reason: 'timeout', message, at }));
  await fleet.client.hset(`sluice:job:${item.id}`, 'errors', JSON.stringify(earlier));

  for (let round = 0; round < 2; round++) {
    await fleet.start(item);
    await fleet.store.attempts.finish(fleet.attempts.get(item.id), failed('blocked', message));
    await fleet.retry(item);
  }

  const { errors } = await fleet.store.jobs.get(item.id);
  expect(errors.map(({ reason }) => reason)).toEqual([...Array(120).fill('timeout'), 'blocked', 'blocked']);
  expect(errors.slice(0, 120).map(({ at }) => Date.parse(at))).toEqual(earlier.map(({ at }) => at));
  expect(errors.map((error) => error.message)).toEqual([
    ...Array(22).fill(''),
    ...Array(80).fill(`${'é'.repeat(98)}…`),
    ...Array(20).fill(message),
  ]);
});
