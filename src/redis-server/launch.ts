import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { SetupError } from '../config/setup-error.ts';
import { shellWord } from './errors.ts';
import type { RedisBinary } from './probe.ts';
import { spawnWithWatchdog, type WatchedProcess } from './watchdog.ts';

/** How long the server may go without replying. Loading its data has no limit, because it replies -LOADING meanwhile. */
const REPLY_TIMEOUT_SECONDS = 60;

const SETTINGS = {
  port: '0',
  unixsocketperm: '600',
  appendonly: 'yes',
  // See sync.ts.
  appendfsync: 'no',
  'aof-load-truncated': 'yes',
  // Plain commands load more slowly than RDB, but RDB differs between versions and between Redis and Valkey. The server
  // that reads the data may not be the one that wrote it, for example if the user installs one after Sluice fetched one.
  'aof-use-rdb-preamble': 'no',
  // The append-only file has everything, so snapshots would only cost forks and disk.
  save: '',
  'maxmemory-policy': 'noeviction',
  // Blocking reads time out on this tick. At the default of 10, delayed jobs start about 50 ms late.
  hz: '100',
  loglevel: 'warning',
};

export interface LaunchOptions {
  binary: RedisBinary;
  dir: string;
  socket: string;
  /** The descriptor of the data's `Mutex`, which the server inherits. */
  lockFd: number;
  log: Logger;
}

/** Starts one server process and waits until it has loaded its data. On failure, no process is left running. */
export async function launchRedis(options: LaunchOptions, signal?: AbortSignal): Promise<WatchedProcess> {
  const { binary, dir, socket, lockFd, log } = options;
  const args = Object.entries({ ...SETTINGS, unixsocket: socket }).flatMap(([name, value]) => [`--${name}`, value]);
  const server = await spawnWithWatchdog(binary.command, args, {
    cwd: dir,
    env: binary.env,
    lockFd,
    // Most of what Redis calls a warning is its start-up banner or advice on kernel settings.
    onLine: (line) => log[/truncating|error/i.test(line) ? 'warn' : 'debug'](`Redis: ${line}`),
  });

  let lastReplyAt = performance.now();
  const timedOut = (): boolean => performance.now() - lastReplyAt > REPLY_TIMEOUT_SECONDS * 1000;
  while (server.isRunning() && !signal?.aborted && !timedOut()) {
    const reply = await sendCommand(socket, 'PING');
    if (reply?.startsWith('+PONG')) return server;
    if (reply?.startsWith('-LOADING')) lastReplyAt = performance.now();
    await sleep(10);
  }

  const reason = server.isRunning() ? 'it did not answer' : await server.ended;
  await server.stop();
  const output = server.outputTail();
  throw new SetupError(
    `The embedded Redis (${binary.command}) could not start: ${reason}. Its last output:\n\n` +
      `${(output || '(none)').replace(/^/gm, '  ')}\n\n${remedyFor(output, options)}`,
  );
}

/** Sends one command and returns the start of the reply, if any. Unlike a Redis client, this never retries or queues. */
export async function sendCommand(socket: string, command: string): Promise<string | undefined> {
  const connection = connect(socket);
  connection.on('end', () => connection.destroy(new Error('closed without a reply')));
  connection.write(`${command}\r\n`);
  try {
    const [reply] = await once(connection, 'data', { signal: AbortSignal.timeout(1000) });
    return String(reply);
  } catch {
    return undefined;
  } finally {
    connection.on('error', () => {}).destroy();
  }
}

function remedyFor(outputTail: string, { binary, dir }: LaunchOptions): string {
  if (/Unknown command|RDB format version/i.test(outputTail)) {
    return `A newer server wrote the data in ${dir}. Put that version first on PATH.`;
  }
  if (/check-aof/.test(outputTail)) {
    const manifest = join(dir, 'appendonlydir', 'appendonly.aof.manifest');
    const repair = [
      ...Object.entries(binary.env).map(([name, value]) => `${name}=${shellWord(value)}`),
      shellWord(binary.command.replace(/server$/, 'check-aof')),
      '--fix',
      shellWord(existsSync(manifest) ? manifest : join(dir, 'appendonly.aof')),
    ];
    return `The append-only file is corrupt. Back up ${dir}, then truncate the file at the first corrupt entry with:\n\n  ${repair.join(' ')}`;
  }
  return `Check that ${dir} is writable and that its disk has free space, or set REDIS_URL to use another server.`;
}
