import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { withMatcher } from '../../../src/agents/tools/matcher.ts';
import { put } from '../../sandbox/support.ts';
import { makeRepo } from '../../support/repo.ts';
import { failure, toolCaller, workspace } from './support.ts';

const PROJECT = {
  '.gitignore': 'dist/\n*.log\n',
  'b.ts': 'hit',
  'a.ts': 'hit',
  'app/[id]/page.tsx': 'hit',
  'src/.hidden.ts': 'hit',
  'src/naïve name.ts': 'hit',
  'src/debug.log': 'hit',
  'dist/deep/out.ts': 'hit',
};

describe('glob', () => {
  test.each([
    ['**/*.ts', 'a.ts\nb.ts\nsrc/.hidden.ts\nsrc/naïve name.ts'],
    ['./*.{ts,js}', 'a.ts\nb.ts'],
    ['/sluice/workspace/src/n*', 'src/naïve name.ts'],
    ['app/[id]/*', 'app/[id]/page.tsx'],
    ['app', 'app/[id]/page.tsx'],
    ['dist/**', 'dist/deep/out.ts'],
    ['dist/deep/*.ts', 'dist/deep/out.ts'],
    ['src/debug.log', 'src/debug.log'],
    ['**/*.log', 'No files match.'],
    ['none/**', 'No files match.'],
  ])('%s, in a folder that is no repository', async (pattern, found) => {
    expect(await workspace(PROJECT).output('glob', { pattern })).toBe(found);
  });

  test('caps its list, and grep its matches', async () => {
    const { output } = workspace(Object.fromEntries(Array.from({ length: 520 }, (_, n) => [`f${1000 + n}`, 'hit'])));
    expect(await output('glob', { pattern: '*' })).toMatch(/^f1000\n.*f1499\n\[20 more files/s);
    expect(await output('grep', { pattern: 'hit' })).toMatch(/^f1000:1:hit\n.*f1199:1:hit\n\[There are more/s);
  });
});

describe('grep', () => {
  test.each([
    [String.raw`\bid\d+|^end$`, 'f:1:let id42;\nf:4:end'],
    ['(?i)FOO', 'f:2:Foo{ a-b }'],
    [String.raw`Foo{ a\-b`, 'f:2:Foo{ a-b }'],
    ['(?P<n>[[:digit:]]{2})', 'f:1:let id42;'],
    [String.raw`\p{Script=Han}`, 'f:3:日本'],
    ['^$', 'No matches.'],
  ])('takes %s', async (pattern, found) => {
    expect(await workspace({ f: 'let id42;\nFoo{ a-b }\n日本\nend\r\n' }).output('grep', { pattern })).toBe(found);
  });

  test('searches ignored files only when they are named', async () => {
    const { output, call } = workspace(PROJECT);
    expect(await output('grep', { pattern: 'hit', path: 'src' })).toBe('src/.hidden.ts:1:hit\nsrc/naïve name.ts:1:hit');
    expect(await output('grep', { pattern: 'hit', path: 'dist' })).toBe('dist/deep/out.ts:1:hit');
    expect(await output('grep', { pattern: 'hit', path: 'src/debug.log' })).toBe('src/debug.log:1:hit');
    expect(await call('grep', { pattern: 'hit', path: 'none' })).toEqual(failure(/No such file or folder: none/));
    expect(await call('grep', { pattern: 'f(' })).toEqual(failure(/Unterminated group.*backslash/));
  });

  test('shows the match in a long line, and names the files that are too large', async () => {
    const { output } = workspace({ min: `${'a'.repeat(9000)}hit${'b'.repeat(9000)}`, big: 'hit\n'.repeat(2 ** 21) });
    expect(await output('grep', { pattern: 'hit' })).toMatch(/^min:1:…a{100}hitb{195}…\n\[Not searched.*: big\]$/);
  });
});

test('links, pipes and binaries are skipped', async () => {
  const { root, outside, link, output } = workspace({ binary: 'classified\0' });
  link('file', join(outside, 'secret'));
  link('folder', outside);
  execFileSync('mkfifo', [join(root, 'pipe')]);
  expect(await output('grep', { pattern: 'classified' })).toBe('No matches.');
  expect(await output('glob', { pattern: '**' })).toBe('binary\nfile\nfolder');
});

test("the repository's own config is never run, and nested repositories are entered", async () => {
  const { path: root, git } = makeRepo({ tracked: 'hit' });
  put(join(root, 'nested/inner'), 'hit');
  git('init', 'nested');
  const hook = put(join(root, '.git/hook'), `#!/bin/sh\n: >${root}/.git/ran`, 0o755);
  for (const repo of ['.', 'nested']) git('-C', repo, 'config', 'core.fsmonitor', hook);
  const call = toolCaller({ root, shell: { root } });
  expect((await call('glob', { pattern: '**' })).content).toBe('nested/inner\ntracked');
  expect((await call('grep', { pattern: 'hit', path: 'nested' })).content).toBe('nested/inner:1:hit');
  expect(existsSync(join(root, '.git/ran'))).toBe(false);
});

describe('a pattern that backtracks catastrophically', () => {
  test.each([
    ['grep', '(a+)+$'],
    ['glob', `${'*a'.repeat(30)}*b`],
  ])('leaves the event loop free to abort %s', async (name, pattern) => {
    const { call } = workspace({ ['a'.repeat(100)]: `${'a'.repeat(100)}!` });
    await expect(call(name, { pattern }, AbortSignal.timeout(400))).rejects.toMatchObject({ name: 'TimeoutError' });
  });

  test('times out', async () => {
    const limits = { signal: new AbortController().signal, timeoutMs: 100 };
    const result = withMatcher(/(a+)+$/, limits, (search) => search([`${'a'.repeat(100)}!`], '\n', 1));
    await expect(result).rejects.toThrow('took too long');
  });
});

test('concurrent searches share 8 threads, and all return their result', async () => {
  const { signal } = new AbortController();
  let [open, most] = [0, 0];
  const find = (number) =>
    withMatcher(new RegExp(`^${number}$`), { signal }, async (search) => {
      most = Math.max(most, ++open);
      const [match] = await search([Array.from({ length: 12 }, (_, line) => line).join('\n')], '\n', 1);
      open--;
      return match.index;
    });
  const numbers = Array.from({ length: 12 }, (_, number) => number);
  expect(await Promise.all(numbers.map(find))).toEqual(numbers);
  expect(most).toBe(8);
});
