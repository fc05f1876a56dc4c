import { mkdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { SetupError } from '../config/setup-error.ts';
import { findRedis } from './binary.ts';
import { messageOf, unusableDataDir } from './errors.ts';
import { type Launch, launchRedis, tell } from './launch.ts';
import { awaitMutex, type Mutex } from './mutex.ts';
import { socketFolder, socketPath } from './sockets.ts';
import { keepSynced } from './sync.ts';
import { STOP_GRACE_SECONDS, type WatchedProcess } from './watchdog.ts';

const FIRST_BACKOFF_MS = 100;
const MAX_BACKOFF_MS = 5000;
/** A server that lasted this long was healthy, so its death starts the backoff afresh. */
const HEALTHY_MS = 30_000;

export interface EmbeddedRedis {
  readonly socket: string;
  /** Flushes the data to disk and waits for the server to exit. */
  stop(): Promise<void>;
}

/** Where a data directory's server listens: the same for every process and every path to it, running or not. */
export function embeddedSocket(dataDir: string): string {
  try {
    return socketPath(socketFolder(dataDir), 'redis.sock');
  } catch (error) {
    throw unusableDataDir(dataDir, error);
  }
}

/**
 * Starts a data directory's server and keeps it running until `stop`, or until this process dies.
 * The caller must hold `lockDataDir`: a server that is already there is taken for a dead parent's, and shut down.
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

  const mutex = await takeOver(dataDir, socket, log);
  const launch = { binary, dir, socket, holding: mutex.descriptor(), log };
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

/** Every server process holds this lock from before it starts until it is gone, so two never share the data. */
async function takeOver(dataDir: string, socket: string, log: Logger): Promise<Mutex> {
  const mutex = await awaitMutex(socketFolder(dataDir), 'redis.lock', {
    signal: AbortSignal.timeout(2 * STOP_GRACE_SECONDS * 1000),
    async whileHeld() {
      log.info('Waiting for the embedded Redis of an earlier run to shut down');
      // Its watcher has normally seen to this already, but may have been killed too.
      await tell(socket, 'SHUTDOWN');
    },
  });
  if (mutex) return mutex;
  throw new SetupError(
    `The embedded Redis of an earlier run still has the data in ${dataDir}, and won't shut down. ` +
      `End the server process that listens on ${socket}, or set SLUICE_DATA_DIR to another folder.`,
  );
}

/** Replaces each server that dies, and stops the last one at the signal. */
async function supervise(first: WatchedProcess, launch: Launch, signal: AbortSignal): Promise<void> {
  const { log } = launch;
  const aborted = new Promise<undefined>((done) => signal.addEventListener('abort', () => done(undefined)));
  let server = first;
  let backoffMs = FIRST_BACKOFF_MS;

  while (!signal.aborted) {
    if (server.isRunning()) {
      const upSince = performance.now();
      const how = await Promise.race([aborted, server.ended]);
      if (how === undefined) break;
      log.error({ last_words: server.outputTail() }, `The embedded Redis died (${how}); restarting it`);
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
      { last_words: server.outputTail() },
      `The embedded Redis was killed, because it did not stop within ${STOP_GRACE_SECONDS} s`,
    );
  }
}
