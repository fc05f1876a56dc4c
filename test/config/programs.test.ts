import { expect, test } from 'vitest';
import { turnToSpawn } from '../../src/config/programs.ts';

test('callers that ask together go in order, and the event loop turns between them', async () => {
  const order = [];
  const start = async (caller) => {
    await turnToSpawn();
    order.push(caller);
    await new Promise((resolve) => setImmediate(() => resolve(order.push('loop'))));
  };
  await Promise.all([1, 2, 3].map(start));
  expect(order.filter((step) => step !== 'loop')).toEqual([1, 2, 3]);
  expect(order.indexOf('loop')).toBeLessThan(order.indexOf(3));
});
