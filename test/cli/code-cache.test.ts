import { cpSync, readdirSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inPackage } from '../../src/config/package.ts';
import { startProcess } from '../support/processes.ts';
import { tempDir } from '../support/temp.ts';

/** A build whose program prints the word that its other file exports. */
function makeBuild() {
  const root = tempDir();
  const bin = join(root, 'dist/bin');
  cpSync(inPackage('dist/bin'), bin, { recursive: true, filter: (path) => !path.includes('.code-cache') });
  writeFileSync(join(bin, 'program.js'), "require('node:console').log(require('./word.js').word)");
  const setWord = (word) => writeFileSync(join(bin, 'word.js'), `exports.word = '${word}'`);
  setWord('old');
  const run = () => startProcess(process.execPath, [join(bin, 'main.js')], { cwd: root }).result();
  return { cache: join(bin, '.code-cache'), setWord, run };
}

const printed = (word) => ({ code: 0, stdout: `${word}\n`, stderr: '' });

test('a later process keeps the cache, unless it is cut short or the source has changed', async () => {
  const { cache, setWord, run } = makeBuild();
  expect(await run()).toEqual(printed('old'));
  const folder = join(cache, readdirSync(cache)[0]);
  const files = readdirSync(folder).map((name) => join(folder, name));
  const inodes = () => files.map((file) => statSync(file).ino);
  const saved = inodes();
  expect(saved).toHaveLength(2);

  expect(await run()).toEqual(printed('old'));
  expect(inodes()).toEqual(saved);

  for (const file of files) truncateSync(file, 40);
  expect(await run()).toEqual(printed('old'));
  for (const file of files) expect(statSync(file).size).toBeGreaterThan(40);

  setWord('new');
  expect(await run()).toEqual(printed('new'));
});

test('the program runs where the cache cannot be written', async () => {
  const { cache, run } = makeBuild();
  writeFileSync(cache, 'a file in place of the folder');
  expect(await run()).toEqual(printed('old'));
});
