import { statfs } from 'node:fs/promises';

/**
 * A higher threshold would make a small disk unusable. A lower one would count the space left by a failed write as
 * free.
 */
const MIN_FREE_BYTES = 16 * 2 ** 20;
const MIN_FREE_INODES = 256;

/** Whether the disk that holds `dir` has run out of bytes or of inodes. Some file systems count neither. */
export async function isDiskFull(dir: string): Promise<boolean> {
  const disk = await statfs(dir).catch(() => undefined);
  if (!disk) return false;
  const free = process.getuid?.() === 0 ? disk.bfree : disk.bavail;
  return (disk.blocks > 0 && free * disk.bsize < MIN_FREE_BYTES) || (disk.files > 0 && disk.ffree < MIN_FREE_INODES);
}
