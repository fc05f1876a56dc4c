import { once } from 'node:events';
import { isIP } from 'node:net';
import { Redis, type RedisOptions } from 'ioredis';
import { SetupError } from '../config/setup-error.ts';

/** Where Redis is, and a name for it that is safe to show. */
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
    // The error below covers this too. Neither may quote the URL, which can hold a password.
  }
  throw new SetupError(
    'REDIS_URL is not a Redis address. Write redis://[user:password@]host[:port][/db], rediss://… for TLS, or the ' +
      'path of a socket. Percent-encode any "@", "/", "#", "?" or "%" in the password.',
  );
}

/** How long a connection that is not patient waits for an answer. */
export const IMPATIENT_TIMEOUT_MS = 1500;

/**
 * A patient connection holds its commands through an outage and sends unanswered ones again, so a paid reply is saved
 * as soon as Redis is back. Any other fails at once and never sends late, so a client that was told 503 can believe it.
 */
export function createConnection({ options }: RedisAddress, { patient }: { patient: boolean }): Redis {
  const redis = new Redis({
    ...options,
    protocol: 2,
    connectTimeout: 5000,
    disconnectTimeout: 200,
    retryStrategy: (tries) => Math.min(tries * 50, 500),
    // After a failover the old master answers as a replica.
    reconnectOnError: (error) => error.message.startsWith('READONLY'),
    ...(patient
      ? { maxRetriesPerRequest: null }
      : {
          maxRetriesPerRequest: 0,
          enableOfflineQueue: false,
          autoResendUnfulfilledCommands: false,
          commandTimeout: IMPATIENT_TIMEOUT_MS,
          // A link that died without a word would otherwise be kept, and answer 503, until TCP gave up on it.
          socketTimeout: 4 * IMPATIENT_TIMEOUT_MS,
        }),
  });
  // Every retry of every connection fails in the same way. The store reports an outage once.
  return redis.on('error', () => {});
}

const START_PATIENCE_MS = 10_000;

/** Waits for a first connection. Redis may be starting beside us, but a wrong password will not mend itself. */
export async function whenReady(redis: Redis, { label }: RedisAddress, mend: string): Promise<void> {
  const deadline = Date.now() + START_PATIENCE_MS;
  while (redis.status !== 'ready') {
    try {
      await once(redis, 'ready', { signal: AbortSignal.timeout(START_PATIENCE_MS) });
    } catch (error) {
      const { message, code = '', name } = error as NodeJS.ErrnoException;
      if (/NOAUTH|WRONGPASS|AUTH/.test(message)) {
        throw new SetupError(`Redis at ${label} refused the login (${message}). Check the password in REDIS_URL.`);
      }
      // ioredis would carry on in database 0, among another program's keys.
      if (/DB index|SELECT/i.test(message)) {
        throw new SetupError(`Redis at ${label} has no such database (${message}). Correct the number in REDIS_URL.`);
      }
      if (/CERT|SELF_SIGNED|SIGNATURE/.test(code)) {
        throw new SetupError(
          `The certificate of Redis at ${label} is not trusted (${message}). Name its authority in NODE_EXTRA_CA_CERTS.`,
        );
      }
      const cause = name === 'AbortError' ? 'no answer' : message || code;
      if (Date.now() >= deadline) throw new SetupError(`Cannot reach Redis at ${label} (${cause}). ${mend}`);
    }
  }
}

/** Whether an error says that Redis cannot serve just now, as opposed to a fault in the request or in Sluice. */
export function isOutage(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  return (
    error.name === 'MaxRetriesPerRequestError' ||
    /^(Stream isn't writeable|Command timed out|Connection is closed|LOADING|BUSY|READONLY|MISCONF|OOM|MASTERDOWN|NOREPLICAS)/.test(
      error.message,
    ) ||
    // Redis 6 wraps the errors that arise inside a script.
    /-(OOM|MISCONF|READONLY) |OOM command not allowed/.test(error.message)
  );
}
