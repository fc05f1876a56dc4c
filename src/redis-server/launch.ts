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

/** Loading may take as long as it needs, because a server that is loading says so. This bounds silence. */
const SILENCE_SECONDS = 60;

const SETTINGS = {
  port: '0',
  unixsocketperm: '600',
  appendonly: 'yes',
  // See sync.ts.
  appendfsync: 'no',
  'aof-load-truncated': 'yes',
  // Plain commands load more slowly than the binary format, but that one is refused by older servers and differs between
  // Redis and Valkey. The server can change under the data, as when one is installed after another was fetched.
  'aof-use-rdb-preamble': 'no',
  // The append-only file has everything, so snapshots would only cost forks and disk.
  save: '',
  'maxmemory-policy': 'noeviction',
  // Blocking reads time out on this tick. At the default of 10, delayed jobs start about 50 ms late.
  hz: '100',
  loglevel: 'warning',
};

export interface Launch {
  binary: RedisBinary;
  dir: string;
  socket: string;
  holding: number;
  log: Logger;
}

/** Starts one server process and waits until it has loaded its data. If it throws, no process is left. */
export async function launchRedis(launch: Launch, signal?: AbortSignal): Promise<WatchedProcess> {
  const { binary, dir, socket, holding, log } = launch;
  const args = Object.entries({ ...SETTINGS, unixsocket: socket }).flatMap(([name, value]) => [`--${name}`, value]);
  const server = await spawnWithWatchdog(binary.command, args, {
    cwd: dir,
    env: binary.env,
    holding,
    // Most of what Redis calls a warning is a greeting or advice on kernel settings.
    onLine: (line) => log[/truncating|error/i.test(line) ? 'warn' : 'debug'](`Redis: ${line}`),
  });

  let heardAt = performance.now();
  const silent = (): boolean => performance.now() - heardAt > SILENCE_SECONDS * 1000;
  while (server.isRunning() && !signal?.aborted && !silent()) {
    const reply = await tell(socket, 'PING');
    if (reply?.startsWith('+PONG')) return server;
    if (reply?.startsWith('-LOADING')) heardAt = performance.now();
    await sleep(10);
  }

  const how = server.isRunning() ? 'it did not answer' : await server.ended;
  await server.stop();
  const words = server.outputTail();
  throw new SetupError(
    `The embedded Redis (${binary.command}) could not start: ${how}. Its last words:\n\n` +
      `${(words || '(none)').replace(/^/gm, '  ')}\n\n${mendFor(words, launch)}`,
  );
}

/** Sends one command and gives the start of the reply, if there is one. A client would retry and queue. */
export async function tell(socket: string, command: string): Promise<string | undefined> {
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

function mendFor(outputTail: string, { binary, dir }: Launch): string {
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
    return `Its data is damaged. Copy ${dir} somewhere safe, then drop everything from the damage on with:\n\n  ${repair.join(' ')}`;
  }
  return `Check that ${dir} is writable and that its disk has room, or set REDIS_URL to use another server.`;
}
