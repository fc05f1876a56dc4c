import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runPooled } from '../../src/process/shell-pool.ts';
import { tempDir } from '../support/temp.ts';
import { until } from '../support/until.ts';

const env = { PATH: process.env.PATH };
const sh = (script, options?) => runPooled('sh', ['-c', script], { env, ...options });
const printed = async (running) => (await running).stdout.toString();
const everyByte = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));

test('arguments and variables stay text', async () => {
  const words = ['', "it's", "'; echo x; '", '$(echo x) `echo x` $HOME *', '\\', 'a\nb\n', '-n', '数据 ā\x81\x88'];
  words.push(everyByte.toString('latin1', 1));
  expect(await printed(runPooled('printf', ['%s|', ...words], { env }))).toBe(`${words.join('|')}|`);
  const VALUE = words.join();
  expect(await printed(runPooled('printenv', ['VALUE'], { env: { ...env, VALUE } }))).toBe(`${VALUE}\n`);
  expect((await runPooled('echo', ['a\0b'], { env })).status).toContain('NUL');
});

test.each([0, 1, 100, 1000])('input with every byte %i times arrives whole, and need not be read', async (times) => {
  const input = Buffer.concat(Array(times).fill(Buffer.concat([Buffer.from('-%s\\n\x001'), everyByte])));
  expect((await runPooled('cat', [], { env, input })).stdout.equals(input)).toBe(true);
  expect(await runPooled('true', [], { env, input })).toMatchObject({ exitCode: 0, stderr: '' });
});

test('a shell is reused, and a command gets nothing from the one before', async () => {
  const cwd = tempDir();
  const [shell, folder] = (await printed(sh('echo $PPID; pwd', { cwd, env: { ...env, SECRET: 'x' } }))).split('\n');
  expect(folder).toBe(cwd);
  expect(await printed(sh('echo $PPID; pwd', { cwd: '/' }))).toBe(`${shell}\n/\n`);
  expect(await printed(runPooled('env', [], { env }))).not.toMatch(/SECRET|PWD/);
});

test('concurrent commands each get their own output and exit code', async () => {
  const codes = [0, 1, 2, 42, 128, 129];
  const results = await Promise.all(codes.map((code) => sh(`printf out${code}; echo err${code} >&2; exit ${code}`)));
  expect(results).toMatchObject(
    codes.map((code) => ({ exitCode: code, stdout: Buffer.from(`out${code}`), stderr: `err${code}` })),
  );
});

test.each([
  ['a missing program', () => runPooled('no-such-program', [], { env }), { startError: { code: 'ENOENT' } }],
  ['a missing folder', () => sh('true', { cwd: '/no/such/folder' }), { startError: { code: 'ENOENT' } }],
  ['a killed program', () => sh('kill -9 $$'), { status: 'signal 9' }],
  ['a killed shell', () => sh('kill -9 $PPID'), { status: 'signal SIGKILL' }],
  ['a timeout', () => sh('sleep 600', { timeoutMs: 20 }), { exceeded: 'timeout' }],
  ['endless output', () => runPooled('yes', [], { env, maxBytes: 1000 }), { exceeded: 'output' }],
  ['one byte too many', () => sh('printf 123', { maxBytes: 2 }), { exceeded: 'output' }],
])('%s is reported, and the next command runs', async (_, run, expected) => {
  expect(await run()).toMatchObject({ exitCode: undefined, ...expected });
  expect(await sh('printf 123', { maxBytes: 3 })).toMatchObject({ exitCode: 0, stdout: Buffer.from('123') });
});

test('an abort stops the command, waits for it to clean up, and leaves other commands running', async () => {
  const cwd = tempDir();
  const controller = new AbortController();
  const script = 'trap "sleep 0.05; echo cleaned > done; exit" TERM; (: > started; exec sleep 600) & wait';
  const aborted = sh(script, { cwd, signal: controller.signal });
  const other = sh('until [ -s done ]; do sleep 0.02; done', { cwd });
  await until('the command to start', () => existsSync(join(cwd, 'started')));
  controller.abort(new Error('cancelled'));
  await expect(aborted).rejects.toThrow('cancelled');
  expect(readFileSync(join(cwd, 'done'), 'utf8')).toBe('cleaned\n');
  expect((await other).exitCode).toBe(0);
});

test('commands that wait for each other all start, however many there are', async () => {
  const cwd = tempDir();
  const waiting = Array.from({ length: 20 }, () => sh('until [ -e done ]; do sleep 0.05; done', { cwd }));
  const results = await Promise.all([...waiting, sh(': > done', { cwd })]);
  expect(new Set(results.map(({ exitCode }) => exitCode))).toEqual(new Set([0]));
});
