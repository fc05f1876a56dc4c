import type { Redis } from 'ioredis';
import { BUNDLE, bundledScripts } from './assemble.ts';
import type { RunScript } from './scripts.ts';

/** These limit one bundle, because Redis serves no other client while a script runs. */
const MAX_CALLS = 64;
const MAX_BYTES = 2 ** 20;
/**
 * This many waiting calls are sent at once, unless Redis already has a bundle queued behind the one that it is running.
 * Otherwise a busy worker and Redis would take turns, each idle while the other works.
 */
const EARLY_SEND_CALLS = 16;

interface ScriptCall {
  script: string;
  /** The script's own ARGV. Each script decodes its own arguments, so bad ones fail only that script. */
  argv: (string | Buffer)[];
  resolve: (result: never) => void;
  reject: (error: unknown) => void;
}

/** The second form follows an error. See lua/bundle.lua. */
type BundleReply = never[] | { alone: ({ reply: string } | { error: string })[] };

function deliver(calls: ScriptCall[], reply: BundleReply): void {
  if (Array.isArray(reply)) return reply.forEach((result, i) => calls[i]?.resolve(result));
  for (const [i, outcome] of reply.alone.entries()) {
    if ('error' in outcome) calls[i]?.reject(new Error(`The script ${calls[i].script} failed: ${outcome.error}`));
    else calls[i]?.resolve((JSON.parse(outcome.reply) as [never])[0]);
  }
}

/**
 * Sends the commands of one event loop iteration in few system calls, and collects the scripts of lua/bundle.lua
 * while Redis is busy with the previous bundle. So an idle worker never waits, and a busy one sends a few large
 * bundles. Scripts run in the order of their calls.
 */
export function withBundling(run: RunScript, redis: Redis): RunScript {
  const bundled = bundledScripts();
  let waiting: ScriptCall[] = [];
  let bytes = 0;
  let inFlight = 0;
  let isCorked = false;
  let corkedStream: Redis['stream'] | undefined;
  const isDueEarly = (): boolean => inFlight < 2 && waiting.length >= EARLY_SEND_CALLS;

  async function flush(): Promise<void> {
    const calls = waiting;
    if (calls.length === 0) return;
    [waiting, bytes] = [[], 0];
    inFlight += 1;
    try {
      const headers = calls.flatMap(({ script, argv }) => [script, argv.length]);
      deliver(calls, await run<BundleReply>(BUNDLE, headers, ...calls.flatMap(({ argv }) => argv)));
    } catch (error) {
      for (const { reject } of calls) reject(error);
    }
    inFlight -= 1;
    if (waiting.length > 0) corkUntilImmediate();
  }

  function corkUntilImmediate(): void {
    if (isCorked) return;
    corkedStream = redis.status === 'ready' ? redis.stream : undefined;
    isCorked = true;
    corkedStream?.cork();
    setImmediate(() => {
      isCorked = false;
      if (inFlight === 0 || isDueEarly()) void flush();
      corkedStream?.uncork();
    });
  }

  /** Sends the waiting calls without waiting for the end of this iteration. */
  function sendNow(): void {
    void flush();
    corkedStream?.uncork();
    corkedStream?.cork();
  }

  return (script, args, ...blobs) => {
    corkUntilImmediate();
    if (!bundled.has(script)) {
      void flush();
      return run(script, args, ...blobs);
    }
    return new Promise((resolve, reject) => {
      waiting.push({ script, argv: [JSON.stringify(args), ...blobs], resolve, reject });
      for (const blob of blobs) bytes += blob.length;
      if (waiting.length >= MAX_CALLS || bytes >= MAX_BYTES || isDueEarly()) sendNow();
    });
  };
}
