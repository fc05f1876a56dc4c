import { createHash } from 'node:crypto';
import { chmodSync, lstatSync, mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { SetupError } from '../config/setup-error.ts';
import { hasCode } from './errors.ts';

/** macOS allows 104 bytes and Linux 108, and Node cuts a longer path short without a word. */
const MAX_SOCKET_BYTES = 100;

/** Makes the private folder that holds a directory's sockets, and gives its one true path. */
export function socketFolder(parent: string): string {
  const folder = join(parent, 'run');
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  chmodSync(folder, 0o700);
  return realpathSync.native(folder);
}

/**
 * A path that is short enough to bind or connect to `name` in `folder`. A long one goes through a link, so the socket
 * itself stays where it is hidden from the sandbox and out of reach of whatever cleans /tmp.
 */
export function socketPath(folder: string, name: string): string {
  const direct = join(folder, name);
  if (Buffer.byteLength(direct) <= MAX_SOCKET_BYTES) return direct;

  // Not os.tmpdir(): every process must get the same answer, and TMPDIR may be long itself.
  const links = `/tmp/sluice-${process.geteuid?.()}`;
  claimPrivateFolder(links);
  const link = join(links, createHash('sha256').update(folder).digest('hex').slice(0, 24));
  unlessItExists(() => symlinkSync(folder, link));
  return join(link, name);
}

/** Anyone can take a name in /tmp first, and whoever controls the folder decides which server its links lead to. */
export function claimPrivateFolder(path: string): void {
  unlessItExists(() => mkdirSync(path, { mode: 0o700 }));
  const found = lstatSync(path);
  if (found.isDirectory() && found.uid === process.geteuid?.() && (found.mode & 0o077) === 0) return;
  throw new SetupError(
    `Sluice needs ${path} to reach a socket with a long path, but it is not a private folder of this user. ` +
      'Remove it, or set SLUICE_DATA_DIR to a shorter path.',
  );
}

function unlessItExists(create: () => void): void {
  try {
    create();
  } catch (error) {
    if (!hasCode(error, 'EEXIST')) throw error;
  }
}
