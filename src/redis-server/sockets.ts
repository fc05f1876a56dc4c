import { hash } from 'node:crypto';
import { chmodSync, lstatSync, mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { SetupError } from '../config/setup-error.ts';
import { hasCode } from './errors.ts';

/** macOS allows 104 bytes and Linux 108, and Node silently truncates a longer path. */
const MAX_SOCKET_BYTES = 100;

/** Creates the private folder for a directory's sockets, and returns its canonical path. */
export function socketFolder(parent: string): string {
  const folder = join(parent, 'run');
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  chmodSync(folder, 0o700);
  return realpathSync.native(folder);
}

/**
 * Returns a path to `name` in `folder` that is short enough for a socket. A long path is shortened with a symlink in
 * /tmp. The socket itself stays in `folder`, where the sandbox hides it and no cleaner of /tmp removes it.
 */
export function socketPath(folder: string, name: string): string {
  const direct = join(folder, name);
  if (Buffer.byteLength(direct) <= MAX_SOCKET_BYTES) return direct;

  // Not os.tmpdir(): every process must get the same answer, and TMPDIR may be long itself.
  const links = `/tmp/sluice-${process.geteuid?.()}`;
  claimPrivateFolder(links);
  const link = join(links, hash('sha256', folder).slice(0, 24));
  ignoreExisting(() => symlinkSync(folder, link));
  return join(link, name);
}

/** Creates the folder, or checks that it is private. Another user who controlled it could point its links at any server. */
export function claimPrivateFolder(path: string): void {
  ignoreExisting(() => mkdirSync(path, { mode: 0o700 }));
  const found = lstatSync(path);
  if (found.isDirectory() && found.uid === process.geteuid?.() && (found.mode & 0o077) === 0) return;
  throw new SetupError(
    `Sluice needs ${path} to reach a socket with a long path, but it is not a private folder of this user. ` +
      'Remove it, or set SLUICE_DATA_DIR to a shorter path.',
  );
}

function ignoreExisting(create: () => void): void {
  try {
    create();
  } catch (error) {
    if (!hasCode(error, 'EEXIST')) throw error;
  }
}
