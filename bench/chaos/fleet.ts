import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import type { Client } from '../../src/client/client.ts';
import type { Api } from '../../src/jobs/conversation.ts';
import { Disk } from './disk.ts';
import { isEnclosed } from './namespaces.ts';
import type { Provider } from './provider.ts';
import { type Relay, startRelay } from './relay.ts';
import type { Service } from './service.ts';
import type { Site } from './site.ts';
import { configFor } from './workload.ts';

export interface Worker {
  service: Service;
  /** It holds the worker's data directory. There is none where the run may not mount. */
  disk: Disk | undefined;
  hasWorkspace: () => boolean;
  /** It has a workspace or a model call open. */
  isBusy: () => boolean;
}

export interface Fleet {
  redis: Service;
  /** Between Redis and all of Sluice. */
  link: Relay;
  /** The run's own way to Redis. */
  inspector: Redis;
  api: Service;
  client: Client;
  workers: Worker[];
  /** Restarts the API so that it deletes all that has finished. */
  endRetention(): Promise<void>;
}

/** Redis, the API, and workers that each have a data directory of their own, as on separate machines. */
export async function startFleet(site: Site, provider: Provider, dialect: Api, size: number): Promise<Fleet> {
  const redis = await site.startRedis();
  const link = await startRelay({ path: site.redisSocket });
  const inspector = new Redis({ path: site.redisSocket, retryStrategy: () => 50, maxRetriesPerRequest: null });
  inspector.on('error', () => {});
  const daemon = async (name: string) => ({
    redisUrl: `redis://${link.address}`,
    config: configFor(dialect, await provider.urlFor(name)),
  });

  async function startWorker(name: string): Promise<Worker> {
    const dataDir = site.folder('data', name);
    const disk = isEnclosed() ? new Disk(dataDir) : undefined;
    if (disk) site.defer(() => disk.unmount());
    const service = await site.startWorker(name, await daemon(name)).up();
    const live = join(dataDir, 'git', 'live');
    const hasWorkspace = () => existsSync(live) && readdirSync(live).some((slot) => slot.includes(`-${service.pid}-`));
    return { service, disk, hasWorkspace, isBusy: () => hasWorkspace() || provider.isCalledBy(name) };
  }

  const apiDaemon = await daemon('api');
  const api = site.startApi(apiDaemon);
  const workers = await Promise.all(Array.from({ length: size }, (_, i) => startWorker(`worker-${i + 1}`)));
  await api.up();

  async function endRetention(): Promise<void> {
    site.configure(api.name, { ...apiDaemon.config, retention_days: 0.1 / 86_400 });
    await api.end('SIGTERM', 0);
    await api.up();
  }
  return { redis, link, inspector, api, client: site.clientOf(api), workers, endRetention };
}
