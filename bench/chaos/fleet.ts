import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import type { Client } from '../../src/client/client.ts';
import type { Api } from '../../src/jobs/conversation/conversation.ts';
import { Disk } from './disk.ts';
import { isIsolated } from './namespaces.ts';
import type { Provider } from './provider.ts';
import { startProxy, type TcpProxy } from './proxy.ts';
import type { Service } from './service.ts';
import { SupervisedWorker } from './supervised-worker.ts';
import type { Testbed } from './testbed.ts';
import { configFor } from './workload.ts';

const SUPERVISED = 'worker-of-serve';

export interface Worker {
  service: Service;
  /** The disk that holds the worker's data directory. Undefined if the run cannot mount. */
  disk: Disk | undefined;
  hasWorkspace: () => boolean;
  /** Whether the worker has a workspace or a model call open. */
  isBusy: () => boolean;
}

export interface Fleet {
  redis: Service;
  /** The proxy between Redis and every Sluice process. */
  proxy: TcpProxy;
  /** A direct connection to Redis, which bypasses the proxy. */
  inspector: Redis;
  api: Service;
  client: Client;
  workers: Worker[];
  /** Undefined unless the run freezes a worker of `serve`. */
  supervised: SupervisedWorker | undefined;
  /** Restarts the API with a very short retention, so that it deletes all finished work. */
  endRetention(): Promise<void>;
}

/** Starts Redis, the API and the workers. Each worker has its own data directory, as on separate machines. */
export async function startFleet(
  testbed: Testbed,
  provider: Provider,
  dialect: Api,
  { size, hasSupervised }: { size: number; hasSupervised: boolean },
): Promise<Fleet> {
  const redis = await testbed.startRedis();
  const proxy = await startProxy({ path: testbed.redisSocket });
  const inspector = new Redis({ path: testbed.redisSocket, retryStrategy: () => 50, maxRetriesPerRequest: null });
  inspector.on('error', () => {});
  const daemon = async (name: string) => ({
    redisUrl: `redis://${proxy.address}`,
    config: configFor(dialect, await provider.urlFor(name)),
  });

  async function startWorker(name: string): Promise<Worker> {
    const dataDir = testbed.folder('data', name);
    const disk = isIsolated() ? new Disk(dataDir) : undefined;
    if (disk) testbed.defer(() => disk.unmount());
    const service = await testbed.startWorker(name, await daemon(name)).up();
    const live = join(dataDir, 'git', 'live');
    const hasWorkspace = () => existsSync(live) && readdirSync(live).some((slot) => slot.includes(`-${service.pid}-`));
    return { service, disk, hasWorkspace, isBusy: () => hasWorkspace() || provider.isCalledBy(name) };
  }

  const apiDaemon = await daemon('api');
  const api = testbed.startApi(apiDaemon);
  const workers = await Promise.all(Array.from({ length: size }, (_, i) => startWorker(`worker-${i + 1}`)));
  const supervised = hasSupervised ? new SupervisedWorker(testbed, SUPERVISED, await daemon(SUPERVISED)) : undefined;
  await Promise.all([api.up(), supervised?.service.up()]);

  async function endRetention(): Promise<void> {
    testbed.configure(api.name, { ...apiDaemon.config, retention_days: 0.1 / 86_400 });
    await api.end('SIGTERM', 0);
    await api.up();
  }
  return { redis, proxy, inspector, api, client: testbed.clientOf(api), workers, supervised, endRetention };
}
