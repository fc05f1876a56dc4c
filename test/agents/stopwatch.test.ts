import { expect, test } from 'vitest';
import { Stopwatch } from '../../src/agents/stopwatch.ts';

test('a phase inside another counts once, and one that fails still counts', async () => {
  let now = 0;
  const stopwatch = new Stopwatch(() => now);
  await stopwatch.time('tools', async () => {
    now += 5;
    await stopwatch.time('setup', async () => (now += 100));
    now += 2;
  });
  now += 1000;
  const failing = stopwatch.time('verify', async () => {
    now += 30;
    throw new Error('Red');
  });

  await expect(failing).rejects.toThrow('Red');
  expect(stopwatch.times).toEqual({ tools: 7, setup: 100, verify: 30 });
});
