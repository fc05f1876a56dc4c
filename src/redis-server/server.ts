import { mkdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { SetupError } from '../config/setup-error.ts';
import { findRedis } from './binary.ts';
import { messageOf, unusableDataDir } from './errors.ts';
import { type LaunchOptions, launchRedis, sendCommand } from './launch.ts';
import { awaitMutex, type Mutex } from './mutex.ts';
import { socketFolder, socketPath } from './sockets.ts';
import { keepSynced } from './sync.ts';
import { STOP_GRACE_SECONDS, type WatchedProcess } from './watchdog.ts';

const FIRST_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 5000;
/** The backoff resets if a server ran for this long before it died. */
const HEALTHY_MS = 30_000;

export interface EmbeddedRedis {
  readonly socket: string;
  /** Flushes the data to disk and waits for the server to exit. */
  stop(): Promise<void>;
}

/** The socket of a data directory's server, running or not. Every path to the directory gives the same result. */
export function embeddedSocket(dataDir: string): string {
  try {
    return socketPath(socketFolder(dataDir), 'redis.sock');
  } catch (error) {
    throw unusableDataDir(dataDir, error);
  }
}

/**
 * Starts a data directory's server and keeps it running until `stop`, or until this process dies.
 * The caller must hold `lockDataDir`: a server that is already running is assumed to be an orphan, and is shut down.
 */
export async function startEmbeddedRedis(options: {
  dataDir: string;
  env: NodeJS.ProcessEnv;
  log: Logger;
}): Promise<EmbeddedRedis> {
  const { dataDir, env, log } = options;
  const binary = await findRedis({ env, log });
  const socket = embeddedSocket(dataDir);
  const dir = resolve(dataDir, 'redis');
  try {
    mkdirSync(dir, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw unusableDataDir(dataDir, error);
  }

  const mutex = await lockRedisData(dataDir, socket, log);
  const launch = { binary, dir, socket, lockFd: mutex.descriptor(), log };
  const first = await launchRedis(launch).catch(async (error: unknown) => {
    await mutex.release();
    throw error;
  });

  const stopping = new AbortController();
  void keepSynced(dir, log, stopping.signal);
  const stopped = supervise(first, launch, stopping.signal).finally(() => mutex.release());
  return {
    socket,
    stop() {
      stopping.abort();
      return stopped;
    },
  };
}

/** Each server process holds this lock for its whole life, so two servers never share the data. */
async function lockRedisData(dataDir: string, socket: string, log: Logger): Promise<Mutex> {
  const mutex = await awaitMutex(socketFolder(dataDir), 'redis.lock', {
    signal: AbortSignal.timeout(2 * STOP_GRACE_SECONDS * 1000),
    async whileHeld() {
      log.info('Waiting for the embedded Redis of an earlier run to shut down');
      // The old server's watchdog normally stops it, but the watchdog may have been killed too.
      await sendCommand(socket, 'SHUTDOWN');
    },
  });
  if (mutex) return mutex;
  throw new SetupError(
    `The embedded Redis of an earlier run is still using ${dataDir}, and does not shut down. ` +
      `Stop the server process that listens on ${socket}, or set SLUICE_DATA_DIR to another folder.`,
  );
}

/** Restarts the server whenever it dies, and stops it when `signal` aborts. */
async function supervise(first: WatchedProcess, launch: LaunchOptions, signal: AbortSignal): Promise<void> {
  const { log } = launch;
  const aborted = new Promise<undefined>((done) => signal.addEventListener('abort', () => done(undefined)));
  let server = first;
  let backoffMs = FIRST_BACKOFF_MS;

  while (!signal.aborted) {
    if (server.isRunning()) {
      const upSince = performance.now();
      const status = await Promise.race([aborted, server.ended]);
      if (status === undefined) break;
      log.error({ output_tail: server.outputTail() }, `The embedded Redis died (${status}); restarting it`);
      if (performance.now() - upSince > HEALTHY_MS) backoffMs = FIRST_BACKOFF_MS;
    }
    try {
      await sleep(backoffMs, undefined, { signal });
      server = await launchRedis(launch, signal);
      log.info('The embedded Redis is back');
    } catch (error) {
      if (!signal.aborted) log.error(messageOf(error));
    }
    backoffMs = Math.min(2 * backoffMs, MAX_BACKOFF_MS);
  }

  if (server.isRunning() && !(await server.stop())) {
    log.warn(
      { output_tail: server.outputTail() },
      `The embedded Redis was killed, because it did not stop within ${STOP_GRACE_SECONDS} s`,
    );
  }
}
