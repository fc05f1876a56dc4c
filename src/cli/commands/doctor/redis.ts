import type { Redis } from 'ioredis';
import { pino } from 'pino';
import type { Environment } from '../../../config/environment.ts';
import { messageOf } from '../../../jobs/text.ts';
import { findRedis } from '../../../redis-server/binary.ts';
import { sendCommand } from '../../../redis-server/launch.ts';
import { embeddedSocket } from '../../../redis-server/server.ts';
import { redisOf } from '../../../store/address.ts';
import { createConnection, isOutage, whenReady } from '../../../store/connection.ts';
import { checkRedisConfig } from '../../../store/redis-config.ts';
import { type Finding, fail, ok, warn } from './finding.ts';

/** Shorter than the download timeout of `serve`, because the user is waiting for the result. */
const FETCH_SECONDS = 45;

/** Never starts a server or locks the data directory, so a daemon can run or start at the same time. */
export async function checkRedis(environment: Environment): Promise<Finding[]> {
  if (environment.redisUrl || (await sendCommand(embeddedSocket(environment.dataDir), 'PING')))
    return checkServer(environment);
  const log = pino({ level: 'silent' });
  const { command } = await findRedis({ env: environment.variables, log, fetchSeconds: FETCH_SECONDS });
  return [ok(`The embedded Redis is not running. \`sluice serve\` will start ${command}.`)];
}

/** Connects to the Redis that the daemon uses, for as long as `use` takes. */
export async function withRedis<Result>(
  environment: Environment,
  use: (redis: Redis) => Promise<Result>,
): Promise<Result> {
  const { address, hint } = redisOf(environment);
  const redis = createConnection(address, { waitsForRedis: false });
  try {
    await whenReady(redis, address, hint);
    return await use(redis);
  } finally {
    redis.disconnect();
  }
}

async function checkServer(environment: Environment): Promise<Finding[]> {
  const { address } = redisOf(environment);
  try {
    const warnings = await withRedis(environment, (redis) => checkRedisConfig(redis, address));
    const which = environment.redisUrl ? 'Redis' : 'The embedded Redis';
    return [ok(`${which} answers at ${address.label}.`), ...warnings.map((warning) => warn(warning))];
  } catch (error) {
    if (!isOutage(error)) throw error;
    return [
      fail(
        `Redis at ${address.label} is temporarily unavailable (${messageOf(error)}).`,
        'Check the Redis log for the cause.',
      ),
    ];
  }
}
