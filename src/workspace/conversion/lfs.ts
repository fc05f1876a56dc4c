import { symlink, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { GitError } from '../errors.ts';
import { ignoring } from '../files/disk.ts';
import { createGitDir, type ObjectFormat } from '../git/git-dir.ts';
import type { Mirror } from '../git/mirror.ts';

const POINTER_START = 'version https://git-lfs.github.com/spec/';
/** Keeps the arguments of one upload within any system's limit. */
const OBJECTS_PER_UPLOAD = 1000;

export const startsLikePointer = (content: Buffer | undefined): boolean =>
  content?.toString('latin1', 0, POINTER_START.length) === POINTER_START;

/**
 * Creates the repository that git-lfs runs in. It uses a local repository's LFS storage, or else the mirror's. Its HEAD
 * is `base`, so that git-lfs reads the user's `.lfsconfig`. An agent's version could send files to any server.
 */
export async function createLfsRepo(path: string, mirror: Mirror, format: ObjectFormat, base: string): Promise<void> {
  const { gitDir } = await mirror.remote.config();
  const dir = join(path, '.git');
  const config = {
    ...(gitDir ? { 'include.path': join(gitDir, 'config') } : { 'remote.origin.url': mirror.remote.repo }),
    'core.bare': 'false',
    // git-lfs installs its hooks wherever it runs, and must not do so in the user's hooks folder.
    'core.hooksPath': join(dir, 'hooks'),
    'lfs.storage': await storageOf(mirror),
  };
  createGitDir(dir, { format, alternates: [mirror.objectsDir], attributes: '', config });
  await writeFile(join(dir, 'HEAD'), `${base}\n`);
}

/** Links a local repository's LFS storage into the mirror, because the agent's git-lfs looks next to its alternate. */
export async function linkLfsStorage(mirror: Mirror): Promise<void> {
  const storage = await storageOf(mirror);
  if (storage !== mirror.lfs) await symlink(storage, mirror.lfs).catch(ignoring('EEXIST'));
}

async function storageOf(mirror: Mirror): Promise<string> {
  const config = await mirror.remote.config();
  return config.gitDir ? resolve(config.gitDir, config.get('lfs.storage') ?? 'lfs') : mirror.lfs;
}

/**
 * Uploads the objects of `pointers` to a URL's LFS server. The clean filter has already stored them in a local
 * repository.
 */
export async function uploadLfsObjects(path: string, mirror: Mirror, pointers: Buffer[]): Promise<void> {
  const { remote } = mirror;
  if (remote.isLocal) return;
  for (const args of lfsPushCommands('origin', pointers)) {
    const { code, errorText } = await remote.gitIn(path).tryRun(args);
    if (code !== 0) throw new GitError(`Could not upload Git LFS objects to ${remote.repo}: ${errorText}`);
  }
}

/** Yields the arguments of each git command that is needed to upload the objects of `pointers`. */
export function* lfsPushCommands(remoteName: string, pointers: Buffer[]): Generator<string[]> {
  const ids = pointers.flatMap((pointer) => /^oid sha256:(\w{64})$/m.exec(pointer.toString())?.[1] ?? []);
  while (ids.length > 0) yield ['lfs', 'push', '--object-id', remoteName, ...ids.splice(0, OBJECTS_PER_UPLOAD)];
}
