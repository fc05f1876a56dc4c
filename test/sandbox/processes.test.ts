import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { until } from '../support/until.ts';
import { MODES, machine, put, sleeper } from './support.ts';

/** Starts `command` in four ways that a plain kill would miss. All of them hold the output pipe. */
function startEscaping(command) {
  const newSession = `node -e 'const [c, ...a] = process.argv.slice(1); child_process.spawn(c, a, { detached: true, stdio: "inherit" }).unref()'`;
  return `nohup ${command} & (${command} &); (env -i ${command} &); ${newSession} ${command};`;
}

function startWorker(options, root, command) {
  const script = join(import.meta.dirname, 'killable-worker.ts');
  const worker = spawn(process.execPath, ['--import', 'tsx', script, JSON.stringify({ options, root, command })], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
  onTestFinished(() => void worker.kill('SIGKILL'));
  return worker;
}

describe.each(MODES)('with the sandbox %s', (mode) => {
  test('no descendant outlives a command that exits', async () => {
    const { root, open } = machine();
    const { command, alive } = sleeper();
    const result = (await open({ mode })).run(
      `${startEscaping(command)} until [ -e go ]; do sleep 0.05; done; echo done`,
    );
    await until('the descendants', () => alive() === 4);
    put(join(root, 'go'), '');
    expect(await result).toEqual({ exitCode: 0, timedOut: false, output: 'done\n' });
    expect(alive()).toBe(0);
  });

  test('an abort ends every descendant, and no process of another command', async () => {
    const { run, shell } = await machine().open({ mode });
    const [mine, other] = [sleeper(), sleeper()];
    const abort = new AbortController();
    const bystander = run(other.command).catch((error) => error);
    // The last process can be found only through its parent: it has its own group and no environment.
    const result = run(`trap '' TERM; ${startEscaping(mine.command)} set -m; env -i ${mine.command} & wait`, abort);
    await until('the descendants', () => mine.alive() === 5 && other.alive() === 1);

    const reason = new Error('cancelled');
    abort.abort(reason);
    await expect(result).rejects.toBe(reason);
    expect([mine.alive(), other.alive()]).toEqual([0, 1]);

    await shell.close();
    expect(other.alive()).toBe(0);
    expect((await bystander).message).toContain('closed');
  });

  test('a timeout ends a command that floods its output and keeps forking', async () => {
    const { command, alive } = sleeper();
    const { run } = await machine().open({ mode });
    const result = await run(`yes & while :; do ${command} & sleep 0.01; done`, { timeoutMs: 300 });
    expect(result).toMatchObject({ exitCode: null, timedOut: true });
    expect(result.output.length).toBeLessThan(30_100);
    expect(alive()).toBe(0);
  });

  test('a command does not start once the signal is aborted', async () => {
    const { root, open } = machine();
    const { run } = await open({ mode });
    await expect(run('touch ran', { signal: AbortSignal.abort(new Error('late')) })).rejects.toThrow('late');
    expect(existsSync(join(root, 'ran'))).toBe(false);
  });

  test("a worker's death ends its commands, and a sweep removes only its folders", async () => {
    const { root, dir, options, open } = machine();
    const { command, alive } = sleeper();
    const survivor = await open({ mode });
    const worker = startWorker(options({ mode }), root, `${startEscaping(command)} ${command}`);
    await until('the descendants', () => alive() === 5);
    await survivor.shells.sweep();
    expect([readdirSync(dir).length, alive()]).toEqual([2, 5]);

    worker.kill('SIGKILL');
    await once(worker, 'exit');
    await until('the descendants to end', () => alive() === 0);
    await survivor.shells.sweep();
    expect(readdirSync(dir)).toHaveLength(1);
    expect((await survivor.run('touch ~/still-here')).exitCode).toBe(0);
  });
});

test('a sweep ends a process that outlived both its worker and its reaper', async () => {
  const { dir, open } = machine();
  const { shells } = await open({ mode: 'off' });
  put(join(dir, '0123456789ab/tmp/left'), '');
  const orphan = spawn('sleep', ['300'], { env: { PATH: process.env.PATH, SLUICE_COMMAND: '0123456789ab.1.' } });
  onTestFinished(() => void orphan.kill('SIGKILL'));
  const exit = once(orphan, 'exit');
  await shells.sweep();
  expect(await exit).toEqual([null, 'SIGKILL']);
  expect(existsSync(join(dir, '0123456789ab'))).toBe(false);
});

test('a sweep removes an unfinished folder only once it is too old to belong to a live worker', async () => {
  const { dir, open } = machine();
  const { shells } = await open({ mode: 'off' });
  const [old, fresh] = [join(dir, '0123456789ab.new'), join(dir, 'ba9876543210.new')];
  for (const unfinished of [old, fresh]) put(join(unfinished, 'blank'), '');
  const [longAgo, soon] = [new Date(Date.now() - 20_000), new Date(Date.now() + 60_000)];
  utimesSync(old, longAgo, longAgo);
  utimesSync(fresh, soon, soon);
  await shells.sweep();
  expect([existsSync(old), existsSync(fresh)]).toEqual([false, true]);
});
