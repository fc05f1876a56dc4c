// Installs the last commit, not the working tree, in each way that docs/install.md describes.
import { homedir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { tempDir } from '../support/temp.ts';
import { expectToServe, ROOT } from './support.ts';

const { stdout: commit } = await execa({ cwd: ROOT })`git rev-parse HEAD`;
const GIT_URL = `git+${pathToFileURL(ROOT).href.replace(/\/$/, '')}#${commit}`;

/** Returns a clean shell in a new folder, which is also the prefix for global installs. */
function newShell() {
  const folder = tempDir();
  // `npm run` adds settings of its own, and puts this checkout's compiler on the PATH.
  const inherited = Object.entries(process.env).filter(([name]) => !/^(npm_|NODE_ENV$)/.test(name));
  const PATH = process.env.PATH.split(':').filter((path) => !path.includes('node_modules'));
  const env = {
    ...Object.fromEntries(inherited),
    PATH: PATH.join(':'),
    TMPDIR: folder,
    XDG_CACHE_HOME: process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'),
    npm_config_prefix: folder,
  };
  return { folder, $: execa({ cwd: folder, env, extendEnv: false, all: true }) };
}

async function clone($) {
  await $`git clone --quiet --no-checkout ${ROOT} .`;
  await $`git checkout --quiet ${commit}`;
}

async function expectToWork($, bin) {
  await expectToServe(bin);
  expect((await $`${bin} demo`).stdout).toContain('29 of 30 jobs passed');
  const input = `${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/list' })}\n`;
  expect((await $({ input })`${bin} mcp`).stdout).toContain('"name":"submit"');
}

test('a tarball that is packed in a fresh clone installs globally', async () => {
  const source = newShell();
  await clone(source.$);
  const { stdout: tarball } = await source.$`npm pack --silent`;

  const { folder, $ } = newShell();
  await $`npm install --global ${join(source.folder, tarball)}`;
  await expectToWork($, join(folder, 'bin/sluice'));
});

test('Sluice installs from git as a dependency', async () => {
  const { folder, $ } = newShell();
  await $`npm init --yes`;
  await $`npm install ${GIT_URL}`;
  await expectToWork($, join(folder, 'node_modules/.bin/sluice'));
});

test('Sluice installs from git globally, and says so if --install-links is missing', async () => {
  await expect(newShell().$`npm install --global ${GIT_URL}`).rejects.toThrow('Add --install-links');

  const { folder, $ } = newShell();
  await $`npm install --global --install-links ${GIT_URL}`;
  await expectToWork($, join(folder, 'bin/sluice'));
});

test('npx runs the demo from git', async () => {
  const { folder, $ } = newShell();
  const { stdout } = await $`npx --yes --cache ${join(folder, 'cache')} ${GIT_URL} demo`;
  expect(stdout).toContain('29 of 30 jobs passed');
});

test('after `npm ci`, a clone is built, and is not built again', async () => {
  const { $ } = newShell();
  await clone($);
  expect((await $`npm ci`).all.match(/Building|Installing/g)).toEqual(['Building']);
  expect((await $`npm run --silent prestart`).all).toBe('');
});
