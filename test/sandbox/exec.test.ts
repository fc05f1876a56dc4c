import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ProgramMissing } from '../../src/sandbox/program.ts';
import { tempDir } from '../support/temp.ts';
import { until } from '../support/until.ts';
import { MODES, machine, put, sandboxWorks, sleeper } from './support.ts';

async function exec(shell, argv, options = {}) {
  const chunks: Buffer[] = [];
  const { signal } = new AbortController();
  const result = await shell.exec(argv, { stdin: '', env: {}, signal, onStdout: (it) => chunks.push(it), ...options });
  return { ...result, stdout: Buffer.concat(chunks).toString() };
}

describe.each(MODES)('with the sandbox %s', (mode) => {
  test('a program gets its arguments, variables and a long input as they are, and its two outputs stay apart', async () => {
    const { shell } = await machine().open({ mode, jobEnv: { WHO: 'job', KEPT: 'kept' } });
    const stdin = '长 input\n'.repeat(300_000);
    const script = 'cat /dev/stdin; echo "$1 $WHO $KEPT" >/dev/stderr; echo "$HOME" >"$HOME/note"; exit 3';
    const result = await exec(shell, ['sh', '-c', script, 'sh', "$(it's *)"], { stdin, env: { WHO: 'call' } });
    expect(result).toMatchObject({ exitCode: 3, stderr: "$(it's *) call kept\n" });
    expect(result.stdout === stdin).toBe(true);
    expect(readFileSync(join(shell.home.outside, 'note'), 'utf8')).toBe(`${shell.home.inside}\n`);
  });

  test('an abort ends all that the program started', async () => {
    const { shell } = await machine().open({ mode });
    const { command, alive } = sleeper();
    const stop = new AbortController();
    const running = exec(shell, ['sh', '-c', `${command} & ${command}`], { signal: stop.signal });
    await until('both to start', () => alive() === 2);
    stop.abort(new Error('parked'));
    await expect(running).rejects.toThrow('parked');
    expect(alive()).toBe(0);
  });

  test('a program that cannot be started throws ProgramMissing', async () => {
    const { base, open } = machine();
    const { shell } = await open({ mode });
    await expect(exec(shell, ['no-such-agent'])).rejects.toThrow(ProgramMissing);
    await expect(exec(shell, [join(base, 'gone')])).rejects.toThrow('was not found');
    await expect(exec(shell, [put(join(base, 'plain'), '')])).rejects.toThrow('chmod +x');
  });
});

describe.runIf(sandboxWorks)('in the sandbox', () => {
  test('a package runs from a hidden folder, through links and a wrapper, with its dependencies', async () => {
    const { home, open } = machine();
    const modules = join(home, '.claude/local/node_modules');
    put(join(modules, 'words/index.js'), 'module.exports = "hello"');
    put(join(modules, 'agent/cli.js'), '#!/usr/bin/env node\nconsole.log(require("words"))', 0o755);
    mkdirSync(join(modules, '.bin'));
    symlinkSync('../agent/cli.js', join(modules, '.bin/agent'));
    const link = join(tempDir(), 'agent');
    symlinkSync(join(modules, '.bin/agent'), link);
    const wrapper = put(join(tempDir(), 'wrapper'), `#!/bin/sh\nexec "${link}" "$@"`, 0o755);
    const { shell } = await open();
    for (const program of [link, wrapper]) expect(await exec(shell, [program])).toMatchObject({ stdout: 'hello\n' });
  });

  test("a script is read-only, and can read the files next to it but not Sluice's", async () => {
    const { base, data, open } = machine();
    const token = put(join(data, 'token'), 'secret');
    put(join(base, 'beside'), 'beside');
    const script = put(join(base, 'agent.sh'), `cat ${base}/beside "$1"; echo >>"$0"`);
    const { shell } = await open();
    const { stdout, stderr } = await exec(shell, ['sh', script, token], { expose: [data] });
    expect(stdout).toBe('beside');
    expect(stderr).toMatch(/No such file.*Read-only/s);
    await expect(exec(shell, [put(join(data, 'agent'), '', 0o755)])).rejects.toThrow('the sandbox hides');
  });

  test('exposed paths are writable, for that program alone', async () => {
    const { home, open } = machine();
    const [inFolder, file] = [put(join(home, '.claude/state'), ''), put(join(home, '.claude.json'), '')];
    const { shell, run } = await open();
    const write = (text: string) => `echo ${text} >${inFolder}; echo ${text} >${file}`;
    await exec(shell, ['sh', '-c', write('mine')], { expose: [join(home, '.claude'), file, join(home, 'absent')] });
    await run(write('other'));
    expect([inFolder, file].map((path) => readFileSync(path, 'utf8'))).toEqual(['mine\n', 'mine\n']);
  });
});
