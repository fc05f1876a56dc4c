import type { Environment } from '../config/environment.ts';
import { embeddedSocket } from '../redis-server/server.ts';
import { parseRedisUrl, type RedisAddress, socketAddress } from './connection.ts';

/** Returns `REDIS_URL`, or else the address of the embedded server. `hint` says what to do if Redis is not there. */
export function redisOf({ redisUrl, dataDir }: Environment): { address: RedisAddress; hint: string } {
  if (redisUrl) return { address: parseRedisUrl(redisUrl), hint: 'Start it, or correct REDIS_URL.' };
  const hint = 'Run `sluice serve` on this data directory, or set REDIS_URL.';
  return { address: socketAddress(embeddedSocket(dataDir)), hint };
}
