import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { Redis } from 'ioredis';
import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { shellWord } from '../../src/redis-server/errors.ts';
import type { RedisBinary } from '../../src/redis-server/probe.ts';

export function recordingLog() {
  const messages: string[] = [];
  const log = pino({ level: 'info' }, { write: (line) => messages.push(JSON.parse(line).msg) });
  return { log, logged: () => messages.join('\n') };
}

/** Runs one command on a connection of its own, so that no retry can hide a server that is not ready. */
export async function redisCall(socket: string, command: string, ...args: string[]) {
  const redis = new Redis({ path: socket, retryStrategy: null, enableReadyCheck: false }).on('error', () => {});
  try {
    return await redis.call(command, ...args);
  } finally {
    redis.disconnect();
  }
}

export async function serverPid(socket: string) {
  return Number(/process_id:(\d+)/.exec(String(await redisCall(socket, 'INFO', 'server')))?.[1]);
}

/** A zombie counts as gone: not every container has a process that reaps orphans. */
export function isGone(pid: number) {
  try {
    process.kill(pid, 0);
    return process.platform === 'linux' && /\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return true;
  }
}

/** Starts parent.ts as the leader of a process group, as a terminal would, and waits for its first line. */
export async function startParent(role: 'lock' | 'serve', dataDir: string, env: NodeJS.ProcessEnv = {}) {
  const script = fileURLToPath(new URL('parent.ts', import.meta.url));
  const child = spawn(process.execPath, ['--import', 'tsx', script, role, dataDir], {
    detached: true,
    env: { ...process.env, ...env },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit');
  const kill = async () => {
    child.kill('SIGKILL');
    await exited;
  };
  onTestFinished(kill);
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const nextLine = async () => String((await lines.next()).value);
  return { pid: Number(child.pid), firstLine: await nextLine(), nextLine, kill };
}

/** Writes a shell script that finds the usual tools whatever its PATH. */
export function writeProgram(path: string, body: string) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `#!/bin/sh\nexport PATH=/usr/bin:/bin\n${body}\n`, { mode: 0o755 });
}

/** A line of shell that execs a real server. */
export function execLine({ command, env }: RedisBinary) {
  const settings = Object.entries(env).map(([name, value]) => `${name}=${shellWord(value)} `);
  return `${settings.join('')}exec ${shellWord(command)} "$@"`;
}
