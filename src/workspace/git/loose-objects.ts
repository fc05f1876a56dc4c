import { createHash } from 'node:crypto';
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { constants, deflateSync } from 'node:zlib';
import { GitError } from '../errors.ts';
import type { ObjectFormat } from './git-dir.ts';

export type ObjectType = 'blob' | 'tree' | 'commit';

/**
 * Does the work of `git hash-object -w` for a small object, in a git dir that no other process writes to. It is
 * synchronous, and still blocks the event loop for less time than starting git would.
 */
export function writeLooseObject(gitDir: string, format: ObjectFormat, type: ObjectType, content: Buffer): string {
  const object = Buffer.concat([Buffer.from(`${type} ${content.length}\0`), content]);
  const id = createHash(format).update(object).digest('hex');
  const folder = join(gitDir, 'objects', id.slice(0, 2));
  const temp = join(folder, 'tmp_object');
  try {
    mkdirSync(folder, { recursive: true });
    writeFileSync(temp, deflateSync(object, { level: constants.Z_BEST_SPEED }));
    renameSync(temp, join(folder, id.slice(2)));
  } catch (cause) {
    throw new GitError(`Could not write a git object: ${(cause as Error).message}`, { cause });
  }
  return id;
}
