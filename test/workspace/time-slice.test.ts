import { expect, test } from 'vitest';
import { inTimeSlice } from '../../src/workspace/files/time-slice.ts';

test('calls that use up a slice let the event loop run between them, and each gets its own outcome', async () => {
  let iterations = 0;
  let counting = setImmediate(function count() {
    iterations++;
    counting = setImmediate(count);
  });
  const slowCall = () => {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
    return iterations;
  };
  const seen = await Promise.all([1, 2, 3].map(() => inTimeSlice(slowCall)));
  clearImmediate(counting);
  expect(new Set(seen).size).toBe(3);
  await expect(inTimeSlice(() => JSON.parse('{'))).rejects.toThrow(SyntaxError);
});
