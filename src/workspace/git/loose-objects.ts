import { hash } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { constants, deflateSync, inflateSync } from 'node:zlib';
import { GitError } from '../errors.ts';
import type { GitObject } from './cat-file.ts';
import type { ObjectFormat } from './git-dir.ts';

export type ObjectType = 'blob' | 'tree' | 'commit';

/** The most that is read, hashed or compressed on the event loop. Git handles larger objects in its own process. */
export const MAX_SMALL_OBJECT_BYTES = 256 * 1024;

/**
 * Does the work of `git hash-object -w` for a small object, in a git dir that no other process writes to. It is
 * synchronous, and still blocks the event loop for less time than starting git would.
 */
export function writeLooseObject(gitDir: string, format: ObjectFormat, type: ObjectType, content: Buffer): string {
  const object = Buffer.concat([Buffer.from(`${type} ${content.length}\0`), content]);
  const id = hash(format, object);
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

/** Undefined unless the object is loose, small and readable. Git then finds it, or says what is wrong. */
export function readLooseObject(gitDir: string, id: string): GitObject | undefined {
  const path = `${gitDir}/objects/${id.slice(0, 2)}/${id.slice(2)}`;
  try {
    if ((statSync(path, { throwIfNoEntry: false })?.size ?? Infinity) > MAX_SMALL_OBJECT_BYTES) return undefined;
    const object = inflateSync(readFileSync(path), { maxOutputLength: MAX_SMALL_OBJECT_BYTES });
    const content = object.subarray(object.indexOf(0) + 1);
    return { id, type: object.toString('latin1', 0, object.indexOf(' ')), size: content.length, content };
  } catch {
    return undefined;
  }
}
