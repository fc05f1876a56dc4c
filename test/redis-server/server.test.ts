import { execSync } from 'node:child_process';
import {
  appendFileSync,
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { type FileHandle, open } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { SetupError } from '../../src/config/setup-error.ts';
import { findRedis } from '../../src/redis-server/binary.ts';
import { embeddedSocket, startEmbeddedRedis } from '../../src/redis-server/server.ts';
import { claimPrivateFolder } from '../../src/redis-server/sockets.ts';
import { tempDir } from '../support/temp.ts';
import { until } from '../support/until.ts';
import { execLine, isGone, recordingLog, redisCall, serverPid, startParent, writeProgram } from './support.ts';

const real = await findRedis({ env: process.env, log: recordingLog().log });

async function start(dataDir: string, env = process.env) {
  const { log, logged } = recordingLog();
  const redis = await startEmbeddedRedis({ dataDir, env, log });
  onTestFinished(() => redis.stop());
  return { ...redis, logged };
}

/** An environment whose server is the real one, run after a line of shell. */
function envWithPrelude(line: string) {
  const bin = tempDir();
  writeProgram(join(bin, 'redis-server'), `[ "$1" = --version ] || { ${line}; }\n${execLine(real)}`);
  return { PATH: bin };
}

/** Leaves one key in a data directory, and returns the file that it was appended to. */
async function seed(dataDir: string) {
  const redis = await start(dataDir);
  await redisCall(redis.socket, 'SET', 'job', 'paid for');
  await redis.stop();
  const files = readdirSync(join(dataDir, 'redis'), { recursive: true, encoding: 'utf8' });
  return join(dataDir, 'redis', String(files.find((file) => file.endsWith('.aof') && !file.includes('.base.'))));
}

describe('a server', () => {
  test('is durable and private', async () => {
    const dataDir = tempDir();
    const { socket } = await start(dataDir);

    const wanted = {
      port: '0',
      appendonly: 'yes',
      appendfsync: 'no',
      'maxmemory-policy': 'noeviction',
      hz: '100',
    };
    for (const [name, value] of Object.entries({ ...wanted, dir: join(dataDir, 'redis') })) {
      expect(Object.values(Object(await redisCall(socket, 'CONFIG', 'GET', name)))).toContain(value);
    }
    expect(statSync(dirname(socket)).mode & 0o777).toBe(0o700);
  });

  test('has its file synced once it has grown', async () => {
    const dataDir = tempDir();
    const path = await seed(dataDir);
    const [handle, synced] = [await open(path), [] as string[]];
    const spy = vi.spyOn(Object.getPrototypeOf(handle) as FileHandle, 'datasync').mockImplementation(function () {
      synced.push(readFileSync(this.fd, 'utf8'));
      return Promise.resolve();
    });
    onTestFinished(() => (spy.mockRestore(), handle.close()));
    const { socket } = await start(dataDir);
    await until('a first sync', () => synced.some((text) => text.includes('paid for')));

    await redisCall(socket, 'SET', 'job', 'paid for later');

    expect(readFileSync(path, 'utf8')).toContain('paid for later');
    await until('another sync', () => synced.some((text) => text.includes('paid for later')));
  });

  test("does not see its parent's environment", async () => {
    const dataDir = tempDir();
    await start(dataDir, { ...envWithPrelude('env > seen'), ANTHROPIC_API_KEY: 'secret' });

    expect(readFileSync(join(dataDir, 'redis', 'seen'), 'utf8')).not.toContain('secret');
  });

  test('is gone after stop, and has loaded all its data by the time the next start returns', async () => {
    const dataDir = tempDir();
    const first = await start(dataDir);
    const pid = await serverPid(first.socket);
    await redisCall(first.socket, 'EVAL', "for i = 1, 100000 do redis.call('SET', i, i) end", '0');
    await first.stop();
    expect(isGone(pid)).toBe(true);

    expect(await redisCall((await start(dataDir)).socket, 'DBSIZE')).toBe(100_000);
  });

  test('is restarted with its data when it dies, even if that fails at first', async () => {
    const dataDir = tempDir();
    const redis = await start(dataDir, envWithPrelude('if rm fault 2>&-; then echo disk full; exit 1; fi'));
    await redisCall(redis.socket, 'SET', 'job', 'paid for');
    writeFileSync(join(dataDir, 'redis', 'fault'), '');

    process.kill(await serverPid(redis.socket), 'SIGKILL');

    await until('the restart', () => redis.logged().includes('is back'));
    expect(redis.logged()).toMatch(/died \(signal SIGKILL\).*disk full/s);
    expect(await redisCall(redis.socket, 'GET', 'job')).toBe('paid for');
  });

  test('can be stopped between its death and its restart', async () => {
    const redis = await start(tempDir());
    process.kill(await serverPid(redis.socket), 'SIGKILL');
    await until('the death', () => redis.logged().includes('died'));

    await redis.stop();

    await expect(redisCall(redis.socket, 'PING')).rejects.toThrow();
  });
});

describe('the parent process', () => {
  test('keeps the server running through Ctrl-C', async () => {
    const parent = await startParent('serve', tempDir());
    const pid = await serverPid(parent.firstLine);

    process.kill(-parent.pid, 'SIGINT');

    expect(await parent.nextLine()).toBe('interrupted');
    expect(await serverPid(parent.firstLine)).toBe(pid);
    await parent.kill();
    await until('the server to exit', () => isGone(pid));
  });

  test.each([
    ['alone', 1],
    ['with its whole group', -1],
  ])('killed %s, is followed by a clean shutdown', async (_, sign) => {
    const parent = await startParent('serve', tempDir());
    const pid = await serverPid(parent.firstLine);

    process.kill(sign * parent.pid, 'SIGKILL');

    await until('the server to exit', () => isGone(pid));
    // Only a clean shutdown removes the socket.
    expect(() => statSync(parent.firstLine)).toThrow('ENOENT');
  });

  test('can be replaced straight after kill -9, though its server was frozen', async () => {
    const dataDir = tempDir();
    const parent = await startParent('serve', dataDir);
    await redisCall(parent.firstLine, 'SET', 'job', 'paid for');
    process.kill(await serverPid(parent.firstLine), 'SIGSTOP');
    await parent.kill();

    expect(await redisCall((await start(dataDir)).socket, 'GET', 'job')).toBe('paid for');
  });

  test('is replaced only once its server is gone, even one that ignores signals', async () => {
    const dataDir = tempDir();
    // The wrapper traps the watchdog's signal, so the server behind it stays up until it is told to shut down.
    const env = envWithPrelude(`trap : TERM; (${execLine(real)}); echo > gone; exit`);
    const parent = await startParent('serve', dataDir, { PATH: `${env.PATH}:${process.env.PATH}` });
    await redisCall(parent.firstLine, 'SET', 'job', 'paid for');
    await parent.kill();

    const next = await start(dataDir, envWithPrelude('[ -e gone ] || exit 1'));

    expect(next.logged()).toContain('of an earlier run');
    expect(await redisCall(next.socket, 'GET', 'job')).toBe('paid for');
  });
});

describe('damaged data', () => {
  test('loads if only the last write is torn', async () => {
    const dataDir = tempDir();
    appendFileSync(await seed(dataDir), '*3\r\n$3\r\nSET\r\n$4\r\nto');

    expect(await redisCall((await start(dataDir)).socket, 'GET', 'job')).toBe('paid for');
  });

  test("otherwise fails with the server's output, and a command that repairs the data", async () => {
    const dataDir = join(tempDir(), "it's here");
    appendFileSync(await seed(dataDir), '*1\r\nnonsense\r\n*1\r\n');

    const error = await start(dataDir).catch((failure) => failure);

    expect(error).toBeInstanceOf(SetupError);
    expect(error.message).toContain('Bad file format');
    execSync(error.message.split('\n').at(-1), { input: 'y\n' });
    expect(await redisCall((await start(dataDir)).socket, 'GET', 'job')).toBe('paid for');
  });
});

describe('the socket', () => {
  test('works with spaces, quotes and Chinese in the path', async () => {
    const { socket } = await start(join(tempDir(), `数据 "a" 'b' $c`));

    expect(await redisCall(socket, 'PING')).toBe('PONG');
  });

  test('of a long path is the same for every process and every path to it', async () => {
    const dataDir = join(tempDir(), '数据'.repeat(30));
    const parent = await startParent('serve', dataDir, { TMPDIR: tempDir() });
    const link = dirname(parent.firstLine);
    onTestFinished(() => rmSync(link, { force: true }));
    const alias = join(tempDir(), 'alias');
    symlinkSync(dataDir, alias);
    // As a cleaner of /tmp would.
    rmSync(link);

    expect(embeddedSocket(alias)).toBe(parent.firstLine);
    const pid = await serverPid(parent.firstLine);
    await parent.kill();
    await until('the server to exit', () => isGone(pid));
  });

  test('is never reached through a folder that others could change', () => {
    const [open, link] = [join(tempDir(), 'open'), join(tempDir(), 'link')];
    mkdirSync(open);
    chmodSync(open, 0o777);
    symlinkSync(tempDir(), link);

    for (const path of [open, link]) expect(() => claimPrivateFolder(path)).toThrow('not a private folder');
  });
});
