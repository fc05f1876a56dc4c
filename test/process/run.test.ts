import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runOrThrow, runProcess } from '../../src/process/run.ts';
import { tempDir } from '../support/temp.ts';
import { until } from '../support/until.ts';

const env = { PATH: process.env.PATH };
const sh = (script, options) => runProcess('sh', ['-c', script], { env, ...options });

test.each([
  ['input', 'cat', { input: Buffer.from([0, 255]) }, { exitCode: 0, stdout: Buffer.from([0, 255]) }],
  ['input that is never read', 'exit 0', { input: Buffer.alloc(4_000_000) }, { exitCode: 0 }],
  ['only the given environment', 'printf %s "$HOME"', {}, { stdout: Buffer.alloc(0) }],
  ['a failure', 'echo bad >&2; exit 3', {}, { exitCode: 3, stderr: 'bad', status: 'exit code 3' }],
  ['a signal', 'kill -KILL $$', {}, { exitCode: undefined, status: 'signal SIGKILL' }],
  ['output at the limit', 'printf 1234', { maxBytes: 4 }, { exitCode: 0, exceeded: undefined }],
  ['output over the limit', 'printf 12345', { maxBytes: 4 }, { exitCode: undefined, exceeded: 'output' }],
  ['endless output', 'yes', { maxBytes: 4, detached: true }, { exitCode: undefined, exceeded: 'output' }],
  ['a timeout', 'sleep 300 & wait', { timeoutMs: 50, detached: true }, { exitCode: undefined, exceeded: 'timeout' }],
  ['a missing folder', 'true', { cwd: '/no/such/folder' }, { exitCode: undefined, startError: { code: 'ENOENT' } }],
])('runProcess handles %s', async (_, script, options, expected) => {
  expect(await sh(script, options)).toMatchObject(expected);
});

test('input and output can be files', async () => {
  const [inputFile, outputFile] = ['in', 'out'].map((name) => join(tempDir(), name));
  writeFileSync(inputFile, 'text');
  expect(await sh('cat', { inputFile, outputFile })).toMatchObject({ exitCode: 0, stdout: Buffer.alloc(0) });
  expect(readFileSync(outputFile, 'utf8')).toBe('text');
});

test('an abort lets the process clean up, and then rejects with its reason', async () => {
  const cwd = tempDir();
  const controller = new AbortController();
  const script = 'trap "rm lock; exit" TERM; : > lock; while :; do sleep 0.05; done';
  const running = sh(script, { cwd, signal: controller.signal, detached: true });
  await until('the lock file', () => existsSync(join(cwd, 'lock')));
  controller.abort(new Error('cancelled'));
  await expect(running).rejects.toThrow('cancelled');
  expect(existsSync(join(cwd, 'lock'))).toBe(false);
});

test('runOrThrow reports the last lines of a program that fails', async () => {
  await expect(runOrThrow('/bin/sh', ['-c', 'seq 5 >&2; exit 1'], { env })).rejects.toThrow('sh failed: 3 4 5');
});
