import { chmodSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { failure, workspace } from './support.ts';

describe('read_file', () => {
  test('reads a range, and reports an empty file or a bad range', async () => {
    const { output, call } = workspace({ f: '\ufeffone\ntwo\nthree', empty: '', image: Buffer.from([137, 0, 1]) });
    expect(await output('read_file', { path: 'f' })).toBe('one\ntwo\nthree');
    expect(await output('read_file', { path: 'f', start_line: 2, end_line: 2 })).toBe('two\n');
    expect(await output('read_file', { path: 'f', start_line: 3, end_line: 99 })).toBe('three');
    expect(await output('read_file', { path: 'empty' })).toBe('[The file is empty.]');
    expect(await call('read_file', { path: 'f', start_line: 4 })).toEqual(failure(/has 3 lines/));
    expect(await call('read_file', { path: 'f', start_line: 2, end_line: 1 })).toEqual(failure(/before/));
    expect(await call('read_file', { path: 'image' })).toEqual(failure(/image is a binary file/));
  });

  test('its pages add up to the file', async () => {
    const text = Array.from({ length: 12_000 }, (_, n) => `${n} ${'語'.repeat(n < 5000 ? 0 : n % 40)}\n`).join('');
    const { output } = workspace({ f: text });
    const pages = [];
    for (let line = 1; line; ) {
      const [page, next] = (await output('read_file', { path: 'f', start_line: line })).split(/\[Lines .*=(\d+)\.\]$/);
      pages.push(page);
      line = Number(next);
    }
    expect(pages.length).toBeGreaterThan(10);
    expect(pages.join('')).toBe(text);
  });

  test('cuts an endless line, in a file too large to load', async () => {
    const { root, output } = workspace({ f: `${'x'.repeat(300_000)}\nnext\n` });
    truncateSync(join(root, 'f'), 5 * 2 ** 30);
    expect(await output('read_file', { path: 'f' })).toMatch(/^x{30000}\n\[Line 1 is cut.*start_line=2/);
    expect(await output('read_file', { path: 'f', start_line: 2 })).toMatch(/^next\n\[Lines 2-2/);
  });
});

test('write_file makes folders, and writing and editing keep the mode', async () => {
  const { root, output, read } = workspace();
  expect(await output('write_file', { path: 'a/b/run', content: 'a longer text' })).toBe('Wrote 13 bytes to a/b/run.');
  chmodSync(join(root, 'a/b/run'), 0o751);
  await output('write_file', { path: 'a/b/run', content: 'short' });
  await output('edit_file', { path: 'a/b/run', old_text: 'hor', new_text: 'e' });
  expect([read('a/b/run'), statSync(join(root, 'a/b/run')).mode & 0o777]).toEqual(['set', 0o751]);
});

describe('edit_file', () => {
  test.each([
    ['dollar signs', 'a b c', 'b', "$& $1 $'", "a $& $1 $' c"],
    ['a BOM and wide characters', '\ufeff日本\n語', '本\n語', '曜', '\ufeff日曜'],
    ['CRLF, given LF', 'a\r\nb\r\nc\r\nd\r\n', 'b\nc', 'x\ny\nz', 'a\r\nx\r\ny\r\nz\r\nd\r\n'],
    ['CRLF, given CRLF', 'a\r\nb\r\n', 'a\r\nb', 'x\r\ny', 'x\r\ny\r\n'],
    ['CRLF at both ends of the match', 'a\r\nb\r\nc', '\nb\n', '\n', 'a\r\nc'],
    ['CRLF, when the last line becomes two', 'a\r\nb', 'b', 'b\nc', 'a\r\nb\r\nc'],
    ['mixed endings', 'a\r\nb\nc\r\n', 'b', 'x\ny', 'a\r\nx\ny\nc\r\n'],
  ])('handles %s', async (_, before, old_text, new_text, after) => {
    const { output, read } = workspace({ f: before });
    expect(await output('edit_file', { path: 'f', old_text, new_text })).toMatch(/^Edited f at line \d\.$/);
    expect(read('f')).toBe(after);
  });

  test('says when an edit seems to have been made already', async () => {
    const { call } = workspace({ f: 'a\nlevel = debug\n' });
    const edit = { path: 'f', old_text: 'debug', new_text: 'info' };
    await call('edit_file', edit);
    expect(await call('edit_file', edit)).toEqual(failure(/not found\. Line 2 already has new_text/));
  });

  test.each([
    ['same', /more than once \(lines 1, 3\)/],
    ['aa', /more than once \(lines 4, 4\)/],
    ['absent', /not found\. Read/],
    ['    if (x)', /different whitespace/],
    ['', /empty/],
    ['new', /the same/],
  ])('refuses "%s" and says why', async (old_text, error) => {
    const text = 'same\n\tif (x)\nsame\naaa\n';
    const { call, read } = workspace({ f: text });
    expect(await call('edit_file', { path: 'f', old_text, new_text: 'new' })).toEqual(failure(error));
    expect(read('f')).toBe(text);
  });
});
