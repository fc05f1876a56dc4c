import { expect, test } from 'vitest';
import { startProcess } from '../../src/process/start.ts';

const options = { env: { PATH: process.env.PATH }, stdio: 'ignore' };

test('processes that are requested together start in order, and the event loop runs between them', async () => {
  const order = [];
  const start = async (caller) => {
    await startProcess('true', [], options);
    order.push(caller);
    await new Promise((resolve) => setImmediate(() => resolve(order.push('loop'))));
  };
  await Promise.all([1, 2, 3].map(start));
  expect(order.filter((step) => step !== 'loop')).toEqual([1, 2, 3]);
  expect(order.indexOf('loop')).toBeLessThan(order.indexOf(3));
});

test('a missing program and an aborted start both reject, and later starts still work', async () => {
  await expect(startProcess('no-such-program', [], options)).rejects.toMatchObject({ code: 'ENOENT' });
  const signal = AbortSignal.abort(new Error('cancelled'));
  await expect(startProcess('true', [], { ...options, signal })).rejects.toThrow('cancelled');
  expect((await startProcess('true', [], options)).pid).toBeGreaterThan(0);
});
