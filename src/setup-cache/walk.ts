import { lstatSync, readdirSync, type Stats } from 'node:fs';
import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { diskPath } from '../workspace/files/disk.ts';
import { childPath } from './digest.ts';

const SLICE_MS = 5;

/**
 * Calls `visit` for `start` and its descendants, parents first, and enters each folder for which it returns true. The
 * system calls are synchronous, because promises would cost several times as much. The walk yields to the event loop
 * every few milliseconds.
 */
export async function walk(root: string, start: string, visit: (path: string, stats: Stats) => boolean): Promise<void> {
  const pending = [start];
  let sliceEnd = performance.now() + SLICE_MS;
  for (let path = pending.pop(); path !== undefined; path = pending.pop()) {
    const at = diskPath(root, path);
    const stats = lstatSync(at);
    if (visit(path, stats) && stats.isDirectory()) {
      for (const name of readdirSync(at, 'latin1')) pending.push(childPath(path, name));
    }
    if (performance.now() < sliceEnd) continue;
    await yieldToEventLoop();
    sliceEnd = performance.now() + SLICE_MS;
  }
}
