import { expect, test } from 'vitest';
import { compactLog } from '../../src/store/memory.ts';
import { startRedis } from '../support/redis.ts';
import { until } from '../support/until.ts';

const MIB = 2 ** 20;

test('the append-only file is rewritten after its data is deleted, and not before', async () => {
  const { client } = await startRedis();
  const figure = async (name) => Number(new RegExp(`^${name}:(\\d+)`, 'm').exec(await client.info('persistence'))[1]);
  for (let key = 0; key < 200; key++) await client.set(`${key}`, 'x'.repeat(MIB / 10));
  const file = await figure('aof_base_size');

  await compactLog(client);
  expect([await figure('aof_rewrite_in_progress'), await figure('aof_base_size')]).toEqual([0, file]);

  await client.flushdb();
  await until('the file to shrink', () =>
    compactLog(client).then(async () => (await figure('aof_current_size')) < MIB),
  );
});
