import { expect, test } from 'vitest';
import { bundling } from '../../src/store/bundle.ts';
import { createScripts } from '../../src/store/scripts.ts';
import { startRedis } from '../support/redis.ts';

async function open() {
  const { client } = await startRedis();
  const [sent, scripts] = [[], createScripts(client)];
  const run = bundling((name, ...rest) => (sent.push(name), scripts(name, ...rest)), client);
  for (const id of ['a', 'b']) await client.hset(`sluice:job:${id}`, { state: 'running', fence: 1 });
  const save = (id, fence, revision, ...entries) =>
    run('jobs/checkpoint', { id, fence, revision, fields: { turns: revision }, events: [] }, '', ...entries);
  return { run, save, sent, transcriptOf: (id) => client.lrange(`sluice:job:${id}:transcript`, 0, -1) };
}

test('scripts that are asked for together run as one, each with its own values and its own result', async () => {
  const { save, sent, transcriptOf } = await open();
  const saved = [save('a', 1, 1, 'a1', 'a2'), save('b', 0, 1, 'stale'), save('b', 1, 1), save('a', 1, 2, 'a3')];

  expect(await Promise.all(saved)).toEqual([true, false, true, true]);
  expect(sent).toEqual(['bundle']);
  expect([await transcriptOf('a'), await transcriptOf('b')]).toEqual([['a1', 'a2', 'a3'], []]);
});

test('a script that is not bundled sees those that were asked for before it, and none after', async () => {
  const { run, save } = await open();
  const [, { record }] = await Promise.all([save('a', 1, 1), run('jobs/read', { id: 'a' }), save('a', 1, 2)]);
  expect(record.turns).toBe('1');
});

test('a long queue is split, and keeps its order', async () => {
  const { save, sent, transcriptOf } = await open();
  const entries = Array.from({ length: 150 }, (_, i) => `${i}`);
  await Promise.all(entries.map((entry, i) => save('a', 1, i + 1, entry)));
  expect(await transcriptOf('a')).toEqual(entries);
  expect(sent).toHaveLength(3);
});
