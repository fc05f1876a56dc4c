import { pino } from 'pino';
import type { Environment } from '../../config/environment.ts';
import { messageOf } from '../../jobs/text.ts';
import { redisOf } from '../../store/address.ts';
import { createConnection, isOutage, whenReady } from '../../store/connection.ts';
import { findRedis } from '../../store/embedded/binary.ts';
import { tell } from '../../store/embedded/launch.ts';
import { embeddedSocket } from '../../store/embedded/server.ts';
import { checkFitness } from '../../store/fitness.ts';
import { type Finding, fail, ok, warn } from './finding.ts';

/** Less than `serve` allows, because someone is waiting for this answer. */
const FETCH_SECONDS = 45;

/** It never starts a server or takes the data directory's lock, so a daemon can run, or start, beside it. */
export async function checkRedis(environment: Environment): Promise<Finding[]> {
  if (environment.redisUrl || (await tell(embeddedSocket(environment.dataDir), 'PING')))
    return checkServer(environment);
  const log = pino({ level: 'silent' });
  const { command } = await findRedis({ env: environment.variables, log, fetchSeconds: FETCH_SECONDS });
  return [ok(`The embedded Redis is not running. \`sluice serve\` will start ${command}.`)];
}

async function checkServer(environment: Environment): Promise<Finding[]> {
  const { address, mend } = redisOf(environment);
  const redis = createConnection(address, { patient: false });
  try {
    await whenReady(redis, address, mend);
    const worries = await checkFitness(redis, address);
    const which = environment.redisUrl ? 'Redis' : 'The embedded Redis';
    return [ok(`${which} answers at ${address.label}.`), ...worries.map((worry) => warn(worry))];
  } catch (error) {
    if (!isOutage(error)) throw error;
    return [fail(`Redis at ${address.label} cannot serve just now (${messageOf(error)}).`, 'Look in its log for why.')];
  } finally {
    redis.disconnect();
  }
}
