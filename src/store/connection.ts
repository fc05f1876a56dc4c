import { once } from 'node:events';
import { isIP } from 'node:net';
import { Redis, type RedisOptions } from 'ioredis';
import { SetupError } from '../config/setup-error.ts';

/** Says where Redis is. `label` has no password, so it is safe to show. */
export interface RedisAddress {
  label: string;
  options: Pick<RedisOptions, 'path' | 'host' | 'port' | 'username' | 'password' | 'db' | 'tls'>;
}

export const socketAddress = (path: string): RedisAddress => ({ label: path, options: { path } });

export function parseRedisUrl(text: string): RedisAddress {
  if (text.startsWith('/')) return socketAddress(text);
  try {
    const url = new URL(text);
    const [username, password] = [url.username, url.password].map((part) => decodeURIComponent(part) || undefined);
    if (url.protocol === 'unix:' && !url.host && !url.search) return socketAddress(decodeURIComponent(url.pathname));

    const db = Number(url.pathname.slice(1));
    const host = url.hostname.replace(/^\[|\]$/g, '');
    if (/^rediss?:$/.test(url.protocol) && host && Number.isInteger(db) && db >= 0 && !url.search && !url.hash) {
      const tls = url.protocol === 'rediss:' ? { servername: isIP(host) ? undefined : host } : undefined;
      const options = { host, port: Number(url.port || 6379), username, password, db, tls };
      return { label: `${url.protocol}//${url.host}${url.pathname}`, options };
    }
  } catch {
    // The error below covers this case too. It must not quote the URL, which can contain a password.
  }
  throw new SetupError(
    'REDIS_URL is not a Redis address. Write redis://[user:password@]host[:port][/db], rediss://… for TLS, or the ' +
      'path of a socket. Percent-encode any "@", "/", "#", "?" or "%" in the password.',
  );
}

/** Without `waitsForRedis`, a connection waits this long for a reply. */
export const IMPATIENT_TIMEOUT_MS = 1500;

/**
 * With `waitsForRedis`, a connection queues its commands during an outage and resends unanswered ones, so a paid reply is saved as
 * soon as Redis is back. Any other connection fails at once and never sends late, so a 503 means that nothing was
 * stored.
 */
export function createConnection({ options }: RedisAddress, { waitsForRedis }: { waitsForRedis: boolean }): Redis {
  const redis = new Redis({
    ...options,
    protocol: 2,
    connectTimeout: 5000,
    disconnectTimeout: 200,
    retryStrategy: (tries) => Math.min(tries * 50, 500),
    // After a failover the old master is a replica, so reconnecting finds the new master.
    reconnectOnError: (error) => error.message.startsWith('READONLY'),
    ...(waitsForRedis
      ? { maxRetriesPerRequest: null }
      : {
          maxRetriesPerRequest: 0,
          enableOfflineQueue: false,
          autoResendUnfulfilledCommands: false,
          commandTimeout: IMPATIENT_TIMEOUT_MS,
          // Without this, a connection that died silently would be kept, and cause 503s, until TCP timed out.
          socketTimeout: 4 * IMPATIENT_TIMEOUT_MS,
        }),
  });
  // Errors are ignored here because every retry of every connection repeats them. The store logs an outage once.
  return redis.on('error', () => {});
}

const START_TIMEOUT_MS = 10_000;

/**
 * Waits for the first connection, because Redis may still be starting. It fails at once on errors that waiting cannot
 * fix, such as a wrong password. `hint` says what to do if Redis cannot be reached.
 */
export async function whenReady(redis: Redis, { label }: RedisAddress, hint: string): Promise<void> {
  const deadline = Date.now() + START_TIMEOUT_MS;
  while (redis.status !== 'ready') {
    try {
      await once(redis, 'ready', { signal: AbortSignal.timeout(START_TIMEOUT_MS) });
    } catch (error) {
      const { message, code = '', name } = error as NodeJS.ErrnoException;
      if (/NOAUTH|WRONGPASS|AUTH/.test(message)) {
        throw new SetupError(`Redis at ${label} refused the login (${message}). Check the password in REDIS_URL.`);
      }
      // ioredis would continue in database 0, which may hold another program's keys.
      if (/DB index|SELECT/i.test(message)) {
        throw new SetupError(`Redis at ${label} has no such database (${message}). Correct the number in REDIS_URL.`);
      }
      if (/CERT|SELF_SIGNED|SIGNATURE/.test(code)) {
        throw new SetupError(
          `The certificate of Redis at ${label} is not trusted (${message}). Set NODE_EXTRA_CA_CERTS to the file of its certificate authority.`,
        );
      }
      const cause = name === 'AbortError' ? 'no answer' : message || code;
      if (Date.now() >= deadline) throw new SetupError(`Cannot reach Redis at ${label} (${cause}). ${hint}`);
    }
  }
}

/** Redis uses these error codes when it is up but accepts no writes. */
export const WRITE_REFUSALS = ['OOM', 'READONLY', 'MISCONF', 'MASTERDOWN', 'NOREPLICAS'];
const UNAVAILABLE = ["Stream isn't writeable", 'Command timed out', 'Connection is closed', 'LOADING', 'BUSY'];

/** Returns whether an error means that Redis is unavailable for now, and not that the request or Sluice is at fault. */
export function isOutage(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  return (
    error.name === 'MaxRetriesPerRequestError' ||
    [...UNAVAILABLE, ...WRITE_REFUSALS].some((start) => error.message.startsWith(start)) ||
    // Redis 6 wraps the errors that are raised inside a script.
    /-(OOM|MISCONF|READONLY) |OOM command not allowed/.test(error.message)
  );
}
