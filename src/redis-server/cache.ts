import { mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import type { Logger } from 'pino';
import { awaitMutex } from './mutex.ts';
import { probe, type RedisBinary, serverUnder } from './probe.ts';
import { socketFolder } from './sockets.ts';
import type { Source } from './sources.ts';

const STAGING = 'fetching-';

export interface RedisCache {
  /** The cached server, if there is one and it still runs: an upgrade of the system can take its libraries away. */
  find(): Promise<RedisBinary | undefined>;
  /** Fetches a server, unless another process does so first. */
  fill(source: Source, seconds: number): Promise<RedisBinary>;
}

export function redisCache(env: NodeJS.ProcessEnv, log: Logger): RedisCache {
  const { XDG_CACHE_HOME: xdg, HOME: home } = env;
  const folder = join(xdg && isAbsolute(xdg) ? xdg : join(home || homedir(), '.cache'), 'sluice');
  // Machines of different kinds can share a home folder.
  const root = join(folder, `redis-${process.platform}-${process.arch}`);

  /** The copy appears whole or not at all, so `find` needs no lock. */
  async function fetch(source: Source, signal: AbortSignal): Promise<RedisBinary> {
    log.info(`No Redis server is installed. Fetching one with ${source.name} into ${root}; this happens only once`);
    const staging = await mkdtemp(join(folder, STAGING));
    const order = { root: join(staging, 'root'), scratch: join(staging, 'scratch'), signal };
    await mkdir(order.scratch);
    await source.fetch(order).catch((error: unknown) => {
      throw signal.aborted ? new Error('it took too long') : error;
    });
    await workingServer(order.root);
    await rm(root, { recursive: true, force: true });
    await rename(order.root, root);
    const binary = await workingServer(root);
    log.info(`Fetched ${binary.command}`);
    return binary;
  }

  /** Takes what killed processes left as well. A failure costs only disk, and the next fetch tries again. */
  async function sweep(): Promise<void> {
    const leftovers = (await readdir(folder)).filter((name) => name.startsWith(STAGING));
    await Promise.allSettled(leftovers.map((name) => rm(join(folder, name), { recursive: true, force: true })));
  }

  const find = (): Promise<RedisBinary | undefined> => workingServer(root).catch(() => undefined);

  return {
    find,
    async fill(source, seconds) {
      const signal = AbortSignal.timeout(seconds * 1000);
      const mutex = await awaitMutex(socketFolder(folder), 'fetch.lock', {
        signal,
        whileHeld: ({ pid }) => log.info(`Waiting for process ${pid}, which is fetching Redis`),
      });
      if (!mutex) throw new Error(`another process has been fetching it into ${folder} for too long`);
      try {
        return (await find()) ?? (await fetch(source, signal));
      } finally {
        await sweep().finally(() => mutex.release());
      }
    },
  };
}

async function workingServer(root: string): Promise<RedisBinary> {
  const binary = serverUnder(root);
  if (!binary) throw new Error('the packages held no server');
  await probe(binary);
  return binary;
}
