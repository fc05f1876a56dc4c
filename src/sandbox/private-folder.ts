import { randomBytes } from 'node:crypto';
import { closeSync } from 'node:fs';
import { mkdir, readdir, rename, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { removeTree } from '../process/remove-tree.ts';
import { hasReader, openFifo } from './fifo.ts';
import type { Host } from './host.ts';
import { startReaper } from './reaper.ts';

/**
 * A named pipe that the owning worker keeps open. Unlike a process id, it is never reused and works across containers.
 */
const OWNER = 'owner';
const NAME = /^[0-9a-f]{12}(\.new)?$/;
/**
 * A folder has the suffix `.new` until its worker opens the pipe. A worker that takes this long is dead or has lost its
 * lease.
 */
const UNFINISHED_MS = 15_000;
/** Without an identity, the agent's own `git commit` fails. */
const GIT_CONFIG = '[user]\n\tname = Sluice agent\n\temail = agent@sluice.invalid\n';

/** One shell's private home and temp folders, and the files that its sandbox needs. */
export interface PrivateFolder {
  /** Also the prefix of the marker on the shell's processes. */
  id: string;
  path: string;
  home: string;
  temp: string;
  /** An empty file, to mount over those that commands must not read. */
  blank: string;
  /** Where the sandbox's user database is written. */
  passwd: string;
  remove(): Promise<void>;
}

export async function createPrivateFolder(host: Host, dir: string): Promise<PrivateFolder> {
  // Short, because programs make sockets in their temp folder, and a socket's path is limited to about 100 bytes.
  const id = randomBytes(6).toString('hex');
  const path = join(dir, id);
  const unfinished = `${path}.new`;
  const ownerFd = await populate(host, unfinished).catch(async (error: unknown) => {
    await removeTree(unfinished);
    throw error;
  });
  await rename(unfinished, path);
  return {
    id,
    path,
    home: join(path, 'home'),
    temp: join(path, 'tmp'),
    blank: join(path, 'blank'),
    passwd: join(path, 'passwd'),
    async remove() {
      closeSync(ownerFd);
      await removeTree(path);
    },
  };
}

/** Creates the folder's content, and returns the descriptor of its `OWNER` pipe. */
async function populate(host: Host, path: string): Promise<number> {
  for (const name of ['home', 'tmp']) await mkdir(join(path, name), { recursive: true, mode: 0o700 });
  await writeFile(join(path, 'home', '.gitconfig'), GIT_CONFIG);
  await writeFile(join(path, 'blank'), '');
  return openFifo(host, join(path, OWNER));
}

export async function sweepPrivateFolders(host: Host, dir: string): Promise<void> {
  for (const name of await readdir(dir)) {
    const path = join(dir, name);
    if (!NAME.test(name) || !(await isAbandoned(path))) continue;
    await (await startReaper(host, name)).reap();
    await removeTree(path);
  }
}

async function isAbandoned(path: string): Promise<boolean> {
  if (!path.endsWith('.new')) return !hasReader(join(path, OWNER));
  const stats = await stat(path).catch(() => undefined);
  return stats !== undefined && Date.now() - stats.mtimeMs > UNFINISHED_MS;
}
