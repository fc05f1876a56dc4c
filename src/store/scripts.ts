import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { isOutage } from './connection.ts';

/** Runs `lua/<name>.lua` with named arguments, and any large or binary values after them. */
export type RunScript = <Result>(name: string, args: object, ...blobs: (string | Buffer)[]) => Promise<Result>;

/** Lua cannot tell an empty list from an empty object. `Object.values` reads both. */
export type LuaList<Item> = Record<number, Item>;

export const readLua = (name: string): string => readFileSync(new URL(`lua/${name}.lua`, import.meta.url), 'utf8');

const INCLUDE = /^--- @include (\S+)$/gm;
const SCRIPT = /^--- @script (\S+)$/gm;

export const bundledScripts = (): Set<string | undefined> =>
  new Set([...readLua('bundle').matchAll(SCRIPT)].map(([, name]) => name));

/** A script with the libraries that it includes, each once and before its first user. It answers in JSON. */
function assemble(name: string, read: typeof readLua): string {
  const libraries = new Map<string, string>();
  const include = (library: string): void => {
    if (libraries.has(library)) return;
    const source = read(`lib/${library}`);
    includeAll(source);
    libraries.set(library, source);
  };
  const includeAll = (source: string): void => {
    for (const [, library = ''] of source.matchAll(INCLUDE)) include(library);
  };

  const body = read(name).replace(
    SCRIPT,
    (_, inner: string) => `scripts['${inner}'] = function(args, ARGV)\n${read(inner)}\nend`,
  );
  include('base');
  includeAll(body);
  return `${[...libraries.values()].join('\n')}\nreturn answer((function()\n${body}\nend)())`;
}

export function createScripts(redis: Redis, read = readLua): RunScript {
  const scripts = new Map<string, { source: string; sha: string }>();
  const load = (name: string): { source: string; sha: string } => {
    const source = assemble(name, read);
    const script = { source, sha: createHash('sha1').update(source).digest('hex') };
    scripts.set(name, script);
    return script;
  };

  return async <Result>(name: string, args: object, ...blobs: (string | Buffer)[]): Promise<Result> => {
    const isFirstUse = !scripts.has(name);
    const { source, sha } = scripts.get(name) ?? load(name);
    const json = JSON.stringify(args);
    // Asking by digest first would let later commands overtake it, if Redis does not have it yet.
    const answer = await (isFirstUse
      ? redis.eval(source, 0, json, ...blobs)
      : redis.evalsha(sha, 0, json, ...blobs)
    ).catch((error: unknown) => {
      if (error instanceof Error && error.message.startsWith('NOSCRIPT')) return redis.eval(source, 0, json, ...blobs);
      throw error;
    });
    return JSON.parse(answer as string) as Result;
  };
}

/** Tries again while Redis is up but will not write: out of memory, out of disk, or no longer the master. */
export function retryOnOutage(run: RunScript, redis: Redis): RunScript {
  return async (name, args, ...blobs) => {
    for (;;) {
      try {
        return await run(name, args, ...blobs);
      } catch (error) {
        if (!isOutage(error) || redis.status === 'end') throw error;
        await sleep(250, undefined, { ref: false });
      }
    }
  };
}
