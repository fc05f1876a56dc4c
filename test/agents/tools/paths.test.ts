import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readInside } from '../../../src/agents/tools/paths.ts';
import { failure, workspace } from './support.ts';

const everyTool = (path) => [
  ['read_file', { path }],
  ['write_file', { path, content: 'x' }],
  ['edit_file', { path, old_text: 'classified', new_text: 'x' }],
  ['grep', { path, pattern: '.' }],
  ['glob', { pattern: path }],
];

test('no tool leaves the workspace', async () => {
  const { outside, call, link } = workspace({ 'a/f': '' });
  link('file', join(outside, 'secret'));
  link('folder', '../root-outside');
  link('dangling', join(outside, 'new'));
  link('a/up', '..');
  const paths = ['../root-outside/secret', join(outside, 'secret'), '/sluice/workspace-b/f', '/sluice/workspace/../f'];
  paths.push('file', 'folder/secret', 'folder/new/f', 'dangling', 'a/up/../f', 'missing/../folder/secret');
  for (const [name, input] of paths.flatMap(everyTool)) {
    expect(await call(name, input), JSON.stringify([name, input])).toEqual(failure(/outside the workspace/));
  }
  expect(readdirSync(outside)).toEqual(['secret']);
  expect(readFileSync(join(outside, 'secret'), 'utf8')).toBe('classified\n');
});

test('paths and links inside it work, as a command would read them', async () => {
  const { output, link, read } = workspace({ 'a/b/f': 'deep', 'a/f': 'text' });
  link('absolute', '/sluice/workspace/a/f');
  link('b', 'a/b');
  link('dangling', 'made/here');
  for (const path of ['/sluice/workspace/a/f', './a//f', 'absolute', 'b/../f']) {
    expect(await output('read_file', { path })).toBe('text');
  }
  await output('write_file', { path: 'dangling', content: 'new' });
  expect(read('made/here')).toBe('new');
});

test('nothing is written inside .git', async () => {
  const { call, link } = workspace({ '.git/config': 'classified' });
  link('alias', '.git');
  for (const path of ['.git', '.git/config', 'alias/config', 'sub/.git/hooks/x', '.GIT/config']) {
    for (const [name, input] of everyTool(path).slice(1, 3)) expect(await call(name, input)).toEqual(failure(/\.git/));
  }
  expect((await call('write_file', { path: '.github/.gitkeep', content: '' })).isError).toBeUndefined();
});

test('a path that is not a regular file gets an error without the host path', async () => {
  const { root, call, link } = workspace({ 'a/f': '' });
  execFileSync('mkfifo', [join(root, 'pipe')]);
  link('loop', 'loop');
  const errors = {
    pipe: /not a regular file/,
    a: /is a folder/,
    loop: /loop/,
    'a/f/g': /not a folder: a\/f\/g$/,
    'a\0': /NUL/,
  };
  for (const [path, error] of Object.entries(errors)) {
    for (const [name, input] of everyTool(path).slice(0, 3)) expect(await call(name, input)).toEqual(failure(error));
  }
  expect(await call('read_file', { path: 'a/none' })).toEqual(failure(/^No such file or folder: a\/none$/));
});

test('readInside reads only regular files inside the root, up to the limit', async () => {
  const { root, outside, link } = workspace({ 'CLAUDE.md': 'ab日本', 'folder/f': '' });
  link('AGENTS.md', 'CLAUDE.md');
  link('out', join(outside, 'secret'));
  execFileSync('mkfifo', [join(root, 'pipe')]);
  expect(await readInside(root, 'AGENTS.md', 100)).toBe('ab日本');
  expect(await readInside(root, 'AGENTS.md', 6)).toBe('ab日');
  for (const name of ['out', 'pipe', 'folder', 'none']) expect(await readInside(root, name, 100)).toBeUndefined();
});
