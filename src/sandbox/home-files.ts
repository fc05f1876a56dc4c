import { copyFile, mkdir, realpath, stat } from 'node:fs/promises';
import { dirname, join, relative, resolve } from 'node:path';
import { SetupError } from '../config/setup-error.ts';
import type { Cache } from './caches.ts';
import { isBelow } from './host.ts';
import { isWithin } from './program.ts';

/** A settings file of the real home, such as `~/.npmrc`, that every private home gets a copy of. */
export interface HomeFile {
  /** Relative to the home folder. */
  name: string;
  /** The real path. It is resolved once at start-up, so that a command cannot redirect it with a symlink. */
  real: string;
}

interface HomeFileContext {
  home: string;
  caches: Cache[];
  hidden: string[];
}

export function findHomeFiles(paths: string[], places: HomeFileContext): Promise<HomeFile[]> {
  return Promise.all([...new Set(paths)].map((path) => findHomeFile(path, places)));
}

/** Each attempt reads the files again, since a registry's token may be renewed while a worker runs. */
export async function copyHomeFiles(files: HomeFile[], privateHome: string): Promise<void> {
  for (const { name, real } of files) {
    const copy = join(privateHome, name);
    await mkdir(dirname(copy), { recursive: true });
    await copyFile(real, copy).catch((cause: unknown) => {
      throw new Error(
        `~/${name} cannot be copied (${String(cause)}). Restore it, or remove it from sandbox.home_files.`,
        { cause },
      );
    });
  }
}

async function findHomeFile(configured: string, { home, caches, hidden }: HomeFileContext): Promise<HomeFile> {
  const invalid = (reason: string) => new SetupError(`sandbox.home_files has "${configured}". ${reason}`);
  const path = resolve(home, configured.slice(2));
  if (!configured.startsWith('~/') || !isBelow(path, resolve(home))) {
    throw invalid('Name a file in the home folder, like "~/.m2/settings.xml".');
  }
  const stats = await stat(path).catch(() => undefined);
  if (!stats?.isFile()) throw invalid(`${path} is missing or is not a file. Create it, or remove the entry.`);

  const real = await realpath(path);
  if (await isWithin(real, hidden))
    throw invalid("The file is one of Sluice's own files, which commands must not see. Remove the entry.");
  const cache = caches.find((it) => isBelow(path, it.path) || isBelow(real, it.real));
  if (cache)
    throw invalid(
      `The file is in ${cache.path}, where any job can change it. Name a narrower folder in sandbox.cache_paths.`,
    );
  return { name: relative(home, path), real };
}
