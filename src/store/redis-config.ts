import type { Redis } from 'ioredis';
import { SetupError } from '../config/setup-error.ts';
import { messageOf } from '../jobs/text.ts';
import type { RedisAddress } from './connection.ts';
import { key } from './keys.ts';

/**
 * Raise this, and add a migration, whenever the meaning of stored data changes. Version 2 added compressed transcripts.
 * The data of version 1 is valid as it is, so only its version is raised, which keeps an older Sluice from starting on it.
 */
export const FORMAT_VERSION = 2;

/** Throws if the server could lose accepted work or holds another format. Returns warnings about lesser risks. */
export async function checkRedisConfig(redis: Redis, { label, options }: RedisAddress): Promise<string[]> {
  const refuse = (why: string): never => {
    throw new SetupError(`Redis at ${label} ${why}`);
  };
  const unusable = (error: unknown): never => refuse(`cannot be used: ${messageOf(error)}`);
  // This uses INFO because hosted servers usually disable CONFIG.
  const text = await redis.info().catch(unusable);
  const info = (field: string): string | undefined => new RegExp(`^${field}:(\\S*)`, 'm').exec(text)?.[1];

  const [major = 0, minor = 0] = (info('redis_version') ?? '').split('.').map(Number);
  if (major * 100 + minor < 602) refuse(`is version ${info('redis_version')}. Upgrade it to 6.2 or later.`);
  if (info('cluster_enabled') === '1') refuse('is a cluster. Use a single server.');
  if (info('role') === 'slave') refuse('is a replica. Point REDIS_URL at its master.');
  const policy = info('maxmemory_policy') ?? 'noeviction';
  if (policy !== 'noeviction') {
    refuse(
      `may evict keys (maxmemory-policy is ${policy}), which would lose jobs. Set maxmemory-policy to noeviction.`,
    );
  }

  const format = await redis.get(key('format')).catch(unusable);
  if (format === null || format === '1') await redis.set(key('format'), FORMAT_VERSION).catch(unusable);
  else if (Number(format) !== FORMAT_VERSION) {
    refuse(`holds data in format ${format}, and this Sluice reads format ${FORMAT_VERSION}. Upgrade Sluice.`);
  }

  const warnings = [];
  if (info('aof_enabled') === '0') {
    warnings.push(
      `Redis at ${label} keeps no append-only file, so it loses recent work if it dies. Set appendonly yes.`,
    );
  }
  if (!options.path && !options.password) {
    warnings.push(`Redis at ${label} has no password, so any agent's command can read and change every job. Set one.`);
  }
  return warnings;
}
