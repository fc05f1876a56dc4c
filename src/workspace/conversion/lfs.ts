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
  const userConfig = await mirror.remote.config();
  const { gitDir } = userConfig;
  const storage = gitDir ? resolve(gitDir, userConfig.get('lfs.storage') ?? 'lfs') : mirror.lfs;
  const dir = join(path, '.git');
  const config = {
    ...(gitDir ? { 'include.path': join(gitDir, 'config') } : { 'remote.origin.url': mirror.remote.repo }),
    'core.bare': 'false',
    // git-lfs installs its hooks wherever it runs, and must not do so in the user's hooks folder.
    'core.hooksPath': join(dir, 'hooks'),
    'lfs.storage': storage,
  };
  await createGitDir(dir, { format, alternates: [mirror.objectsDir], attributes: '', config });
  await writeFile(join(dir, 'HEAD'), `${base}\n`);
  // The agent's git-lfs looks for objects in the `lfs` folder next to its repository's alternate.
  if (gitDir) await symlink(storage, mirror.lfs).catch(ignoring('EEXIST'));
}

/**
 * Uploads the objects of `pointers` to a URL's LFS server. The clean filter has already stored them in a local
 * repository.
 */
export async function uploadLfsObjects(path: string, mirror: Mirror, pointers: Buffer[]): Promise<void> {
  const { remote } = mirror;
  if (remote.isLocal) return;
  const ids = pointers.flatMap((pointer) => /^oid sha256:(\w{64})$/m.exec(pointer.toString())?.[1] ?? []);
  while (ids.length > 0) {
    const args = ['lfs', 'push', '--object-id', 'origin', ...ids.splice(0, OBJECTS_PER_UPLOAD)];
    const { code, errorText } = await remote.gitIn(path).tryRun(args);
    if (code !== 0) throw new GitError(`Could not upload Git LFS objects to ${remote.repo}: ${errorText}`);
  }
}
