import { mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';
import type { Logger } from 'pino';
import { awaitMutex } from './mutex.ts';
import { probe, type RedisBinary, serverUnder } from './probe.ts';
import { socketFolder } from './sockets.ts';
import type { Source } from './sources.ts';

const STAGING_PREFIX = 'fetching-';

export interface RedisCache {
  /** Returns the cached server if it still runs. A system upgrade can remove the libraries that it needs. */
  find(): Promise<RedisBinary | undefined>;
  /** Fetches a server, unless another process does so first. */
  install(source: Source, seconds: number): Promise<RedisBinary>;
}

export function redisCache(env: NodeJS.ProcessEnv, log: Logger): RedisCache {
  const { XDG_CACHE_HOME: xdg, HOME: home } = env;
  const folder = join(xdg && isAbsolute(xdg) ? xdg : join(home || homedir(), '.cache'), 'sluice');
  // The name includes the platform, because different machines can share a home folder.
  const root = join(folder, `redis-${process.platform}-${process.arch}`);

  /** The server is renamed into place atomically, so `find` needs no lock. */
  async function fetch(source: Source, signal: AbortSignal): Promise<RedisBinary> {
    log.info(`No Redis server is installed. Fetching one with ${source.name} into ${root}; this happens only once`);
    const staging = await mkdtemp(join(folder, STAGING_PREFIX));
    const request = { root: join(staging, 'root'), scratch: join(staging, 'scratch'), signal };
    await mkdir(request.scratch);
    await source.fetch(request).catch((error: unknown) => {
      throw signal.aborted ? new Error('it took too long') : error;
    });
    await workingServer(request.root);
    await rm(root, { recursive: true, force: true });
    await rename(request.root, root);
    const binary = await workingServer(root);
    log.info(`Fetched ${binary.command}`);
    return binary;
  }

  /** Also removes the staging folders of killed processes. A failure only wastes disk until the next fetch. */
  async function removeStaging(): Promise<void> {
    const leftovers = (await readdir(folder)).filter((name) => name.startsWith(STAGING_PREFIX));
    await Promise.allSettled(leftovers.map((name) => rm(join(folder, name), { recursive: true, force: true })));
  }

  const find = (): Promise<RedisBinary | undefined> => workingServer(root).catch(() => undefined);

  return {
    find,
    async install(source, seconds) {
      const signal = AbortSignal.timeout(seconds * 1000);
      const mutex = await awaitMutex(socketFolder(folder), 'fetch.lock', {
        signal,
        whileHeld: ({ pid }) => log.info(`Waiting for process ${pid}, which is fetching Redis`),
      });
      if (!mutex) throw new Error(`another process has been fetching it into ${folder} for too long`);
      try {
        return (await find()) ?? (await fetch(source, signal));
      } finally {
        await removeStaging().finally(() => mutex.release());
      }
    },
  };
}

async function workingServer(root: string): Promise<RedisBinary> {
  const binary = serverUnder(root);
  if (!binary) throw new Error('the downloaded packages contain no server');
  await probe(binary);
  return binary;
}
