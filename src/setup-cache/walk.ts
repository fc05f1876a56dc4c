import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { diskPath } from '../workspace/files/disk.ts';
import { inTimeSlice } from '../workspace/files/time-slice.ts';
import { childPath } from './digest.ts';

/** Calls `visit` for `start` and its descendants, parents first, and enters each folder for which it returns true. */
export async function walk(root: string, start: string, visit: (path: string, stats: Stats) => boolean): Promise<void> {
  const pending = [start];
  const step = (path: string): void => {
    const at = diskPath(root, path);
    const stats = lstatSync(at);
    if (!visit(path, stats) || !stats.isDirectory()) return;
    for (const name of readdirSync(at, 'latin1')) pending.push(childPath(path, name));
  };
  while (pending.length > 0) await inTimeSlice(() => step(pending.pop() ?? ''));
}
