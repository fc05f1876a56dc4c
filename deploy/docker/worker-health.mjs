// A worker has no port to probe. It is healthy while it holds its lease, which it loses if it freezes or cannot reach
// Redis.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createConnection, parseRedisUrl } from '../../dist/bin/connection.js';
import { key } from '../../dist/bin/keys.js';
import { redisUrl, workerIdPath } from './container.mjs';

try {
  const id = readFileSync(workerIdPath(), 'utf8');
  const redis = createConnection(parseRedisUrl(redisUrl(process.env) ?? ''), { waitsForRedis: false });
  await once(redis, 'ready');
  // Leases are on Redis's clock.
  const [expiresAtMs, [nowSeconds]] = await Promise.all([redis.zscore(key('workers'), id), redis.time()]);
  if (Number(expiresAtMs) <= Number(nowSeconds) * 1000) throw new Error(`${id} holds no lease`);
  process.exit(0);
} catch (error) {
  console.error(`The worker is not healthy: ${error.message}`);
  process.exit(1);
}
