import { hash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { assemble, readLua } from './assemble.ts';
import { isOutage } from './connection.ts';

/** Runs `lua/<name>.lua` with named arguments, followed by any large or binary values. */
export type RunScript = <Result>(name: string, args: object, ...blobs: (string | Buffer)[]) => Promise<Result>;

/** Lua encodes an empty list as an empty object. `Object.values` reads both. */
export type LuaList<Item> = Record<number, Item>;

const OUTAGE_RETRY_MS = 250;

export function createScripts(redis: Redis, read = readLua): RunScript {
  const scripts = new Map<string, { source: string; sha: string }>();
  const load = (name: string): { source: string; sha: string } => {
    const source = assemble(name, read);
    const script = { source, sha: hash('sha1', source) };
    scripts.set(name, script);
    return script;
  };

  return async <Result>(name: string, args: object, ...blobs: (string | Buffer)[]): Promise<Result> => {
    const isFirstUse = !scripts.has(name);
    const { source, sha } = scripts.get(name) ?? load(name);
    const json = JSON.stringify(args);
    // The first use sends the source. If EVALSHA failed and the script were sent again, later commands would overtake it.
    const reply = await (isFirstUse
      ? redis.eval(source, 0, json, ...blobs)
      : redis.evalsha(sha, 0, json, ...blobs)
    ).catch((error: unknown) => {
      if (error instanceof Error && error.message.startsWith('NOSCRIPT')) return redis.eval(source, 0, json, ...blobs);
      throw error;
    });
    return JSON.parse(reply as string) as Result;
  };
}

/** Retries a script while Redis is up but refuses writes, because it is out of memory or disk or has become a replica. */
export function retryOnOutage(run: RunScript, redis: Redis): RunScript {
  return async (name, args, ...blobs) => {
    for (;;) {
      try {
        return await run(name, args, ...blobs);
      } catch (error) {
        if (!isOutage(error) || redis.status === 'end') throw error;
        await sleep(OUTAGE_RETRY_MS, undefined, { ref: false });
      }
    }
  };
}
