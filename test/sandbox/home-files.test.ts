import { readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createShells } from '../../src/sandbox/shells.ts';
import { MODES, machine, put } from './support.ts';

test.each(MODES)('with the sandbox %s, each shell gets its own fresh copy of a home file', async (mode) => {
  const { home, open } = machine();
  const settings = put(join(home, '.m2/settings.xml'), 'mirror\n');
  put(join(home, '.m2/settings-security.xml'), 'secret');
  const { shells, outputOf } = await open({
    mode,
    homeFiles: ['~/.m2/settings.xml'],
    cachePaths: ['~/.m2/repository'],
  });
  expect(await outputOf('cd ~/.m2; ls; cat settings.xml; echo changed >settings.xml')).toBe(
    'repository\nsettings.xml\nmirror\n',
  );
  expect(readFileSync(settings, 'utf8')).toBe('mirror\n');

  const workspace = { root: home, objectDirs: [] };
  put(settings, 'renewed\n');
  const next = await shells.open(workspace, {});
  expect(readFileSync(join(next.home.outside, '.m2/settings.xml'), 'utf8')).toBe('renewed\n');
  await next.close();

  rmSync(settings);
  await expect(shells.open(workspace, {})).rejects.toThrow('sandbox.home_files');
});

test.each([
  ['/etc/hosts', 'in the home folder'],
  ['~/../data/token', 'in the home folder'],
  ['~/.npmrc', 'is missing'],
  ['~/.gradle', 'not a file'],
  ['~/token-link', "Sluice's own files"],
  ['~/.gradle/init.gradle', 'any job can change it'],
  ['~/cache-link', 'any job can change it'],
])('the home file "%s" is refused', async (path, reason) => {
  const { home, data, options } = machine();
  symlinkSync(put(join(data, 'token'), 'secret'), join(home, 'token-link'));
  symlinkSync(put(join(home, '.gradle/init.gradle'), ''), join(home, 'cache-link'));
  await expect(createShells(options({ mode: 'off', homeFiles: [path], cachePaths: ['~/.gradle'] }))).rejects.toThrow(
    reason,
  );
});
