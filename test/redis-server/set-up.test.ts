import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { tempDir } from '../support/temp.ts';
import { writeProgram } from './support.ts';

const BUILD = `
import { mkdirSync, writeFileSync } from 'node:fs';
mkdirSync('dist', { recursive: true });
writeFileSync('dist/main.js', '');
`;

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
  npm('echo "npm $*"; mkdir -p node_modules/a; cp package-lock.json node_modules/.package-lock.json');
  const script = join(root, 'scripts/set-up.mjs');
  cpSync(new URL('../../scripts/set-up.mjs', import.meta.url), script);

  const setUp = () => spawnSync(process.execPath, [script], { env: { PATH: join(root, 'bin') }, encoding: 'utf8' });
  return { root, write, lock, npm, setUp };
}

test('installs and builds a fresh clone, then has nothing to say', () => {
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

test('refuses a Node that is too old before it does anything', () => {
  expect(freshClone('>=999.1').setUp()).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^Sluice needs Node 999\.1 or later/),
  });
});
