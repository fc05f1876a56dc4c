import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import pLimit from 'p-limit';
import { inPackage } from '../../src/config/package.ts';
import { type ChangedFile, findFlags } from '../../src/flags/flags.ts';
import type { Flag } from '../../src/jobs/flags.ts';

/** A lower limit starts more threads. A higher one blocks the event loop for longer: dense tests take 2 s a megabyte. */
const MAX_INLINE_CHARACTERS = 100_000;

/** Each thread has its own heap, with the whole change in it. */
const threads = pLimit(2);

/** Like `findFlags`, but searches a large change on another thread, where it holds up no other job. */
export async function searchForFlags(files: ChangedFile[], signal: AbortSignal): Promise<Flag[]> {
  const characters = files.reduce((total, { before = '', after = '' }) => total + before.length + after.length, 0);
  return characters > MAX_INLINE_CHARACTERS ? threads(() => onThread(files, signal)) : findFlags(files);
}

async function onThread(files: ChangedFile[], signal: AbortSignal): Promise<Flag[]> {
  signal.throwIfAborted();
  const thread = new Worker(inPackage('dist/bin/flags.js'), { workerData: files, execArgv: [] });
  try {
    const [flags] = (await once(thread, 'message', { signal })) as [Flag[]];
    return flags;
  } finally {
    await thread.terminate();
  }
}
