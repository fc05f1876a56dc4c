import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { MODES, machine, put } from './support.ts';

describe.each(MODES)('with the sandbox %s', (mode) => {
  test('runs bash in the workspace, with no input and with both outputs in order', async () => {
    const { root, open } = machine();
    const { shell, run } = await open({ mode });
    const result = await run(`pwd; cat; echo "it's" >/dev/stderr; [[ a ]] && echo end | tee made; exit 3`);
    expect(result).toEqual({ exitCode: 3, timedOut: false, output: `${shell.root}\nit's\nend\n` });
    expect(readFileSync(join(root, 'made'), 'utf8')).toBe('end\n');
    expect((await run('kill -9 $$')).exitCode).toBe(137);
  });

  test("shows only the listed variables, and lets the job's win", async () => {
    const { outputOf } = await machine().open({
      mode,
      env: { API_KEY: 'secret', LANG: 'C.UTF-8', SSL_CERT_FILE: '/ca.pem', PASSED: 'yes', BOTH: 'worker' },
      passEnv: ['PASSED', 'BOTH', 'UNSET'],
      jobEnv: { BOTH: "job's $HOME\n`x`" },
    });
    expect(await outputOf('env')).not.toMatch(/secret|UNSET/);
    expect(await outputOf('echo $LANG $SSL_CERT_FILE $PASSED $GIT_PAGER "$BOTH"')).toBe(
      "C.UTF-8 /ca.pem yes cat job's $HOME\n`x`\n",
    );
  });

  test("passes the job's variables only to the command", async () => {
    const { root, open } = machine();
    put(join(root, 'hook'), 'echo hooked');
    const { outputOf } = await open({ mode, jobEnv: { BASH_ENV: './hook', PATH: '/nowhere' } });
    expect(await outputOf('echo $PATH')).toBe('hooked\n/nowhere\n');
  });

  test('keeps a private home and temp folder between commands, until it is closed', async () => {
    const { home, dir, open } = machine();
    const [one, two] = [await open({ mode }), await open({ mode })];
    await one.run('echo h >~/f; echo t >$TMPDIR/f; mkdir -p ~/locked/in; chmod 0 ~/locked');
    expect(await one.outputOf('cat ~/f $TMPDIR/f')).toBe('h\nt\n');
    expect((await two.run('test -e ~/f || test -e $TMPDIR/f')).exitCode).toBe(1);

    await Promise.all([one.shell.close(), one.shell.close(), two.shell.close()]);
    expect([...readdirSync(dir), ...readdirSync(home)]).toEqual([]);
    await expect(one.run('true')).rejects.toThrow('closed');
  });

  test('shares the caches, and never removes them', async () => {
    const { base, home, open } = machine();
    const cachePaths = ['~/.gradle', '~/.cache/pip', '~/.gradle/nested', join(base, 'builds')];
    const first = await open({ mode, cachePaths });
    await first.run(`echo a >~/.gradle/f; echo b >~/.cache/pip/f; echo c >${base}/builds/f`);
    await first.shell.close();
    const { outputOf } = await open({ mode, cachePaths });
    expect(await outputOf(`cat ~/.gradle/f ~/.cache/pip/f ${base}/builds/f`)).toBe('a\nb\nc\n');
    expect(readFileSync(join(home, '.gradle/f'), 'utf8')).toBe('a\n');
  });

  test('keeps the start and the end of long output', async () => {
    const { outputOf } = await machine().open({ mode });
    const output = await outputOf('echo first; yes 日本語 | head -n 2000000; echo last');
    expect(output).toMatch(/^first\n[^\ufffd]+\[\.\.\. 19970011 bytes cut \.\.\.\][^\ufffd]+last\n$/);
    expect(Buffer.byteLength(output)).toBeLessThan(30_100);
  });

  test('runs a long command, and refuses one that exceeds the limits of exec', async () => {
    const { run, outputOf } = await machine().open({ mode });
    expect(await outputOf(`x='${'a'.repeat(100_000)}'; echo \${#x}`)).toBe('100000\n');
    expect(await run(`: ${'a'.repeat(200_000)}`)).toMatchObject({
      exitCode: 126,
      output: expect.stringContaining('longer than'),
    });
    expect(await outputOf('echo \0')).toContain('NUL');
    expect(await (await machine().open({ mode, jobEnv: { 'a;b': '' } })).outputOf('true')).toContain(
      '"a;b" is not a valid variable name',
    );
  });

  test('can install, test and commit a project', async () => {
    const { root, open } = machine();
    put(join(root, 'dep/package.json'), '{"name":"dep","version":"1.0.0"}');
    put(join(root, 'dep/index.js'), 'console.log("dep ran")');
    const dependencies = { dep: 'file:dep' };
    put(join(root, 'package.json'), JSON.stringify({ dependencies, scripts: { test: `node -e "require('dep')"` } }));
    const packages = {
      '': { dependencies },
      dep: { version: '1.0.0' },
      'node_modules/dep': { resolved: 'dep', link: true },
    };
    put(join(root, 'package-lock.json'), JSON.stringify({ lockfileVersion: 3, packages }));
    const { run } = await open({ mode, jobEnv: { npm_config_offline: 'true', npm_config_update_notifier: 'false' } });
    const result = await run('npm ci --no-audit && npm test && git init -q && git add -A && git commit -qm Start');
    expect(result).toMatchObject({ exitCode: 0, output: expect.stringContaining('dep ran') });
  });
});
