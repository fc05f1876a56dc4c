import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { startSluice } from '../support/daemon.ts';
import { simulateTasks, write } from '../support/tasks.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Runs `serve` from `bin`, and exercises every asset outside the bundle: the Lua scripts, the dashboard and the API docs. */
export async function expectToServe(bin) {
  const sluice = await startSluice(await simulateTasks({ a: [write('a.txt', 'a\n')] }), { bin, redis: false });
  await sluice.succeeded(await sluice.job({ prompt: 'TASK:a' }));

  const { body: page } = await sluice.request('GET', '/');
  const assets = page.match(/\/assets\/[^"]+/g);
  expect(assets).toContainEqual(expect.stringMatching(/\.js$/));
  for (const path of [...assets, '/docs/static/swagger-ui-bundle.js'])
    expect(await sluice.request('GET', path), path).toMatchObject({ status: 200 });
  expect(await sluice.server.stop()).toBe(0);
  return sluice;
}
