import { mkdir, realpath, symlink } from 'node:fs/promises';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { SetupError } from '../config/setup-error.ts';
import { isBelow } from './host.ts';

/** A folder that all jobs may write to. */
export interface Cache {
  path: string;
  /** The real path. It is resolved once at start-up, so that a command cannot redirect it with a symlink. */
  real: string;
}

export async function createCaches(cachePaths: string[], home: string): Promise<Cache[]> {
  const paths = [...new Set(cachePaths.map((path) => expand(path, home)))];
  const outermost = paths.filter((path) => !paths.some((other) => isBelow(path, other)));
  return Promise.all(outermost.map(createCache));
}

/** Links each cache in the real home folder to the same relative path in a private home. */
export async function linkCaches(caches: Cache[], realHome: string, privateHome: string): Promise<void> {
  for (const cache of caches.filter(({ path }) => isBelow(path, resolve(realHome)))) {
    const link = join(privateHome, relative(realHome, cache.path));
    await mkdir(dirname(link), { recursive: true });
    await symlink(cache.real, link);
  }
}

function expand(path: string, home: string): string {
  const expanded = path.startsWith('~/') ? join(home, path.slice(2)) : path;
  if (isAbsolute(expanded) && isOutsideOrBelow(resolve(expanded), resolve(home))) return resolve(expanded);
  throw new SetupError(
    `sandbox.cache_paths has "${path}". Use an absolute path that does not contain the whole home folder, such as "~/.gradle" or "/var/cache/builds".`,
  );
}

function isOutsideOrBelow(path: string, home: string): boolean {
  return path !== home && !isBelow(home, path);
}

async function createCache(path: string): Promise<Cache> {
  try {
    await mkdir(path, { recursive: true });
    return { path, real: await realpath(path) };
  } catch (cause) {
    throw new SetupError(
      `The cache folder ${path} cannot be created (${String(cause)}). Create it, or remove it from sandbox.cache_paths.`,
      { cause },
    );
  }
}
