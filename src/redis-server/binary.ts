import type { Logger } from 'pino';
import { SetupError } from '../config/setup-error.ts';
import { findPrograms } from '../process/lookup.ts';
import { redisCache } from './cache.ts';
import { messageOf, refuseWindows } from './errors.ts';
import { installAdvice } from './install-advice.ts';
import { probe, type RedisBinary, SERVER_NAMES, TooOldError } from './probe.ts';
import { packageSources } from './sources.ts';

/** The time limit for each package source. The download is tens of megabytes, which takes minutes on a slow network. */
const FETCH_SECONDS = 300;

/** Finds a working Redis or Valkey server on PATH or in the user's cache, or else downloads one into that cache. */
export async function findRedis(options: {
  env: NodeJS.ProcessEnv;
  log: Logger;
  fetchSeconds?: number;
}): Promise<RedisBinary> {
  const { env, log, fetchSeconds = FETCH_SECONDS } = options;
  refuseWindows(process.platform);
  const failures: string[] = [];

  for (const command of SERVER_NAMES.flatMap((name) => findPrograms(name, env))) {
    const binary = { command, env: libraryEnv(env) };
    try {
      await probe(binary);
      return binary;
    } catch (error) {
      failures.push(`${command}: ${messageOf(error)}`);
      log.debug(`Skipping ${failures.at(-1)}`);
    }
  }

  const cache = redisCache(env, log);
  const cached = await cache.find();
  if (cached) return cached;

  let packageIsTooOld = false;
  for (const source of packageSources(env)) {
    try {
      return await cache.install(source, fetchSeconds);
    } catch (error) {
      packageIsTooOld ||= error instanceof TooOldError;
      failures.push(`Fetching with ${source.name}: ${messageOf(error)}`);
      log.warn(failures.at(-1));
    }
  }

  const advice = installAdvice({ platform: process.platform, env, isRoot: process.geteuid?.() === 0, packageIsTooOld });
  const summary = 'Sluice needs Redis or Valkey 6.2 or later, and could neither find nor fetch one.';
  throw new SetupError(
    `${[summary, ...failures].join('\n  ')}\n\n${advice}\n\nOr set REDIS_URL to use a server that is already running.`,
  );
}

/** The server gets only LD_LIBRARY_PATH from the environment, because an install without root may need it. */
function libraryEnv({ LD_LIBRARY_PATH }: NodeJS.ProcessEnv): Record<string, string> {
  return LD_LIBRARY_PATH ? { LD_LIBRARY_PATH } : {};
}
