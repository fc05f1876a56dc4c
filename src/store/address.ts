import type { Environment } from '../config/environment.ts';
import { embeddedSocket } from '../redis-server/server.ts';
import { parseRedisUrl, type RedisAddress, socketAddress } from './connection.ts';

/** `REDIS_URL`, else the data directory's embedded server, with what to do if nothing answers there. */
export function redisOf({ redisUrl, dataDir }: Environment): { address: RedisAddress; mend: string } {
  if (redisUrl) return { address: parseRedisUrl(redisUrl), mend: 'Start it, or correct REDIS_URL.' };
  const mend = 'Run `sluice serve` on this data directory, or set REDIS_URL.';
  return { address: socketAddress(embeddedSocket(dataDir)), mend };
}
