import { bundledScripts, type RunScript } from './scripts.ts';

/** Redis serves no one else while a script runs, and a worker has nothing to do while it waits for one. */
const MAX_CALLS = 32;
const MAX_BYTES = 2 ** 20;

interface Call {
  script: string;
  args: object;
  blobs: (string | Buffer)[];
  resolve: (result: never) => void;
  reject: (error: unknown) => void;
}

/** Sends the scripts of lua/bundle.lua that one turn of the event loop asks for as one. No script overtakes another. */
export function bundling(run: RunScript): RunScript {
  const bundled = bundledScripts();
  let waiting: Call[] = [];
  let bytes = 0;

  function flush(): void {
    const calls = waiting;
    if (calls.length === 0) return;
    [waiting, bytes] = [[], 0];
    const list = calls.map(({ script, args, blobs }) => ({ script, args, blobs: blobs.length }));
    run<never[]>('bundle', list, ...calls.flatMap(({ blobs }) => blobs)).then(
      (results) => results.forEach((result, i) => calls[i]?.resolve(result)),
      (error: unknown) => calls.forEach(({ reject }) => reject(error)),
    );
  }

  return (script, args, ...blobs) => {
    if (!bundled.has(script)) {
      flush();
      return run(script, args, ...blobs);
    }
    return new Promise((resolve, reject) => {
      if (waiting.push({ script, args, blobs, resolve, reject }) === 1) setImmediate(flush);
      for (const blob of blobs) bytes += blob.length;
      if (waiting.length >= MAX_CALLS || bytes >= MAX_BYTES) flush();
    });
  };
}
