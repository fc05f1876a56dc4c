import { existsSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Progress, progressSchema } from '../../jobs/progress.ts';
import type { Shell } from '../../sandbox/types.ts';
import { readInside } from '../tools/paths.ts';

/** The file is in the program's private home folder, so that it stays out of the workspace and the commit. */
const NAME = 'progress.json';
const MAX_BYTES = 1024 * 1024;

export const progressPath = ({ home }: Shell): string => join(home.inside, NAME);

export async function writeProgress({ home }: Shell, text: string | undefined): Promise<void> {
  const path = join(home.outside, NAME);
  // `setup` may have left a symlink at this path.
  await rm(path, { force: true, recursive: true });
  if (text !== undefined) await writeFile(path, text, { flag: 'wx' });
}

/** The file's text, or `before` if it is too long or looks half written. */
export async function readProgress({ home }: Shell, before: string | undefined): Promise<string | undefined> {
  // A fast path: every model call waits for this function, and most programs write no progress file.
  if (!existsSync(join(home.outside, NAME))) return undefined;
  const text = await readInside(home.outside, NAME, 2 * MAX_BYTES);
  if (text === undefined) return undefined;
  const isPartial = text === '' || (jsonIn(text) === undefined && jsonIn(before) !== undefined);
  return isPartial || Buffer.byteLength(text) > MAX_BYTES ? before : text;
}

/** Returns undefined if the program uses its own format for the file. */
export const parseProgress = (text: string | undefined): Progress | undefined =>
  progressSchema.safeParse(jsonIn(text)).data;

function jsonIn(text = ''): unknown {
  try {
    return JSON.parse(text.trim());
  } catch {
    return undefined;
  }
}
