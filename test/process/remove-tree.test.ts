import { chmodSync, existsSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { removeTree } from '../../src/process/remove-tree.ts';
import { tempDir } from '../support/temp.ts';

test('removes read-only folders, follows no link, and accepts a path that is gone', async () => {
  const [tree, outside] = [join(tempDir(), "it's *"), tempDir()];
  writeFileSync(join(outside, 'kept'), '');
  mkdirSync(join(tree, 'locked'), { recursive: true });
  symlinkSync(outside, join(tree, 'locked/link'));
  chmodSync(join(tree, 'locked'), 0o500);

  await removeTree(tree);
  await removeTree(tree);
  expect([existsSync(tree), readdirSync(outside)]).toEqual([false, ['kept']]);
});
