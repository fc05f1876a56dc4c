import type { Redis } from 'ioredis';
import { bundledScripts, type RunScript } from './scripts.ts';

/** Redis serves no one else while a script runs. */
const MAX_CALLS = 64;
const MAX_BYTES = 2 ** 20;
/** This many are worth a bundle of their own, which Redis then finds waiting when it has done the last. */
const ENOUGH_CALLS = 16;

interface Call {
  script: string;
  args: object;
  blobs: (string | Buffer)[];
  resolve: (result: never) => void;
  reject: (error: unknown) => void;
}

/**
 * Sends all the commands of one turn of the event loop in one system call, and gathers the scripts of lua/bundle.lua
 * for as long as Redis is busy with the last bundle. So an idle worker waits for nothing, and a busy one sends few,
 * large bundles. No script overtakes another.
 */
export function bundling(run: RunScript, redis: Redis): RunScript {
  const bundled = bundledScripts();
  let waiting: Call[] = [];
  let bytes = 0;
  let unanswered = 0;
  let isCorked = false;

  async function flush(): Promise<void> {
    const calls = waiting;
    if (calls.length === 0) return;
    [waiting, bytes] = [[], 0];
    unanswered += 1;
    try {
      const list = calls.map(({ script, args, blobs }) => [script, args, blobs.length]);
      const results = await run<never[]>('bundle', list, ...calls.flatMap(({ blobs }) => blobs));
      for (const [i, result] of results.entries()) calls[i]?.resolve(result);
    } catch (error) {
      for (const { reject } of calls) reject(error);
    }
    unanswered -= 1;
    if (waiting.length > 0) corkForThisTurn();
  }

  function corkForThisTurn(): void {
    if (isCorked) return;
    const stream = redis.status === 'ready' ? redis.stream : undefined;
    isCorked = true;
    stream?.cork();
    setImmediate(() => {
      isCorked = false;
      if (unanswered === 0 || (unanswered === 1 && waiting.length >= ENOUGH_CALLS)) void flush();
      stream?.uncork();
    });
  }

  return (script, args, ...blobs) => {
    corkForThisTurn();
    if (!bundled.has(script)) {
      void flush();
      return run(script, args, ...blobs);
    }
    return new Promise((resolve, reject) => {
      waiting.push({ script, args, blobs, resolve, reject });
      for (const blob of blobs) bytes += blob.length;
      if (waiting.length >= MAX_CALLS || bytes >= MAX_BYTES) void flush();
    });
  };
}
