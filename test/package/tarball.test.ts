import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { tempDir } from '../support/temp.ts';
import { expectToServe, ROOT } from './support.ts';

const NEEDED =
  /^(package\.json|(README|CONTRIBUTING)\.md|LICENSE|docs\/[\w/-]+\.(md|png)|examples\/.+|dist\/web\/.+|dist\/bin\/(package\.json|[^.].*\.(js|lua|md)))$/;

test('the tarball holds only what users need, and serves with only its declared dependencies', async () => {
  const folder = tempDir();
  const { stdout } = await execa({ cwd: ROOT })`npm pack --json --ignore-scripts --pack-destination ${folder}`;
  const [{ filename, files }] = Object.values(JSON.parse(stdout));
  expect(files.map(({ path }) => path).filter((path) => !NEEDED.test(path))).toEqual([]);

  await execa({ cwd: folder })`tar xzf ${filename}`;
  const { bin, dependencies } = JSON.parse(readFileSync(join(folder, 'package/package.json'), 'utf8'));
  for (const name of Object.keys(dependencies)) {
    const link = join(folder, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(join(ROOT, 'node_modules', name), link);
  }
  await expectToServe(join(folder, 'package', bin.sluice));
});
