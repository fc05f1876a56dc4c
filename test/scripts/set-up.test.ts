import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { writeProgram } from '../redis-server/support.ts';
import { startProcess } from '../support/processes.ts';
import { tempDir } from '../support/temp.ts';
import { until } from '../support/until.ts';

const BUILD = `
import { mkdirSync, writeFileSync } from 'node:fs';
mkdirSync('dist', { recursive: true });
writeFileSync('dist/main.js', '');
`;

const INSTALL = 'echo "npm $*"; mkdir -p node_modules/a; cp package-lock.json node_modules/.package-lock.json';
/** An install that records its start, and finishes only once the file `go` exists. */
const HELD_INSTALL = `echo started >> installs; until [ -e go ]; do sleep 0.02; done; ${INSTALL}`;

/** A small project around the real script, with an npm that needs no network. */
function freshClone(node = '>=20.19') {
  const root = tempDir();
  const write = (path: string, text: string) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  };
  const lock = (version: string) =>
    write('package-lock.json', JSON.stringify({ packages: { '': {}, 'node_modules/a': { version } } }));
  const npm = (body: string) => writeProgram(join(root, 'bin/npm'), body);

  write('package.json', JSON.stringify({ engines: { node }, bin: { sluice: 'dist/main.js' } }));
  write('scripts/build.mjs', BUILD);
  write('src/a.ts', '');
  lock('1.0.0');
  npm(INSTALL);
  const script = join(root, 'scripts/set-up.mjs');
  cpSync(new URL('../../scripts/set-up.mjs', import.meta.url), script);

  const setUp = () => spawnSync(process.execPath, [script], { env: { PATH: join(root, 'bin') }, encoding: 'utf8' });
  const start = () => startProcess(process.execPath, [script], { env: { PATH: join(root, 'bin') } });
  const installs = () => existsSync(join(root, 'installs')) && readFileSync(join(root, 'installs'), 'utf8');
  return { root, write, lock, npm, setUp, start, installs };
}

test('installs and builds a fresh clone, then does nothing', () => {
  const { setUp } = freshClone();

  expect(setUp()).toMatchObject({ status: 0, stderr: expect.stringMatching(/npm ci --include=dev.*Building/s) });
  expect(setUp()).toMatchObject({ status: 0, stdout: '', stderr: '' });
});

test('repeats only the steps that a change calls for', () => {
  const { root, write, lock, setUp } = freshClone();
  setUp();

  write('src/a.ts', 'changed');
  expect(setUp().stderr).toBe('Building...\n');
  rmSync(join(root, 'src/a.ts'));
  expect(setUp().stderr).toBe('Building...\n');
  lock('2.0.0');
  expect(setUp().stderr).toMatch(/npm ci.*Building/s);
});

test('does not take a failed step for a finished one', () => {
  const { write, npm, setUp } = freshClone();
  write('scripts/build.mjs', `${BUILD} process.exit(1);`);
  setUp();
  expect(setUp()).toMatchObject({ status: 1, stderr: expect.stringContaining('Building failed') });

  write('node_modules/.package-lock.json', '{"packages":{}}');
  npm('exit 1');
  expect(setUp()).toMatchObject({ status: 1, stderr: expect.stringContaining('Installing dependencies failed') });
});

test('several first runs at once all succeed, with one install and one build', async () => {
  const { write, npm, start, installs } = freshClone();
  npm(HELD_INSTALL);

  const runs = Array.from({ length: 4 }, start);
  await until('every run to install or wait', () => installs() && runs.every((run) => run.stderr()));
  write('go', '');
  const results = await Promise.all(runs.map((run) => run.result()));

  expect(results.map(({ code }) => code)).toEqual([0, 0, 0, 0]);
  expect(installs()).toBe('started\n');
  expect(results.filter(({ stderr }) => stderr.includes('Building'))).toHaveLength(1);
});

test('a killed run does not block the next', async () => {
  const { npm, start, setUp, installs } = freshClone();
  npm(HELD_INSTALL);
  const killed = start();
  await until('the install to start', installs);
  process.kill(-Number(killed.pid), 'SIGKILL');
  await killed.result();

  npm(INSTALL);
  expect(setUp()).toMatchObject({ status: 0, stderr: expect.stringMatching(/^Installing.*Building/s) });
});

test('the next run waits for an install that outlived its killed run', async () => {
  const { write, npm, start, installs } = freshClone();
  npm(HELD_INSTALL);
  const killed = start();
  await until('the install to start', installs);
  await killed.stop('SIGKILL');

  const next = start();
  expect(await until('the next run to print', next.stderr)).toMatch(/^Waiting/);
  write('go', '');

  expect(await next.result()).toMatchObject({ code: 0, stderr: expect.stringContaining('Building') });
  expect(installs()).toBe('started\n');
});

test('refuses a Node that is too old before it does anything', () => {
  expect(freshClone('>=999.1').setUp()).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^Sluice needs Node 999\.1 or later/),
  });
});
