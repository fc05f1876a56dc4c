import { join } from 'node:path';
import { Redis } from 'ioredis';
import { pino } from 'pino';
import { inject, onTestFinished } from 'vitest';
import { socketAddress } from '../../src/store/connection.ts';
import { openStore } from '../../src/store/store.ts';
import { startProcess } from './processes.ts';
import { tempDir } from './temp.ts';
import { until } from './until.ts';

export const silent = pino({ level: 'silent' });

/** A Redis of the current test's own, on a socket. `start` brings it back, with its data, after it has been killed. */
export async function startRedis(settings = [], variables = {}) {
  const dir = tempDir();
  const socket = join(dir, 'redis.sock');
  const { command, env } = inject('redis');
  const client = new Redis({ path: socket, lazyConnect: true, retryStrategy: () => 20, maxRetriesPerRequest: null }).on(
    'error',
    () => {},
  );
  onTestFinished(() => client.disconnect());

  const redis = {
    socket,
    url: `unix://${socket}`,
    client,
    process: undefined,
    async start() {
      const defaults = { port: '0', unixsocket: socket, dir, save: '', appendonly: 'yes', hz: '100' };
      const args = Object.entries(defaults).flatMap(([name, value]) => [`--${name}`, value]);
      redis.process = startProcess(command, [...args, ...settings], { cwd: dir, env: { ...env, ...variables } });
      await until('Redis to start', () => /ready to accept connections/i.test(redis.process.stdout()));
    },
  };
  await redis.start();
  return redis;
}

/** A store in this process, on `redis` or on a new one. */
export async function startStore({ redis, waitsForRedis = true } = {}) {
  redis ??= await startRedis();
  const store = await openStore({ address: socketAddress(redis.socket), waitsForRedis, hint: '', log: silent });
  onTestFinished(() => store.close());
  return { store, redis };
}
