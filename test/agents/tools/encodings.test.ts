import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { withEndingsOf, withLf } from '../../../src/agents/tools/line-endings.ts';
import { failure, workspace } from './support.ts';

const BOM = '\ufeff';
const bytes = (text) => Buffer.from(text, 'latin1');
const utf16le = (text) => Buffer.from(text, 'utf16le');
const utf16be = (text) => utf16le(text).swap16();

test.each([
  ['a BOM and CRLF', `${BOM}a\r\nb\r\n`, 'x\nb\n', `${BOM}x\r\nb\r\n`],
  ['a BOM and CRLF that the model repeats', `${BOM}a\r\nb\r\n`, `${BOM}x\r\nb\n`, `${BOM}x\r\nb\r\n`],
  ['LF, given CRLF', 'a\nb\n', 'x\r\nb\r\n', 'x\nb\n'],
  ['CR', 'a\rb\r', 'x\nb\n', 'x\rb\r'],
  ['a CR inside a line', 'a\rb\nc\n', 'a\rb\nx\n', 'a\rb\nx\n'],
  ['mixed endings on changed lines', 'a\r\nb\nc\r\nd\ne\r\n', 'a\nB\nc\nD\ne\n', 'a\r\nB\nc\r\nD\ne\r\n'],
  ['mixed endings on moved lines', 'a\r\nb\nc\r\n', 'b\nc\na\n', 'b\nc\r\na\r\n'],
  ['mixed endings on equal lines', 'a\n}\nb\r\n}\r\n', 'b\n}\n', 'b\r\n}\r\n'],
  ['the given endings if the file has none', 'a', 'a\r\nb\n', 'a\r\nb\n'],
])('write_file keeps %s', async (_, before, content, after) => {
  const { output, read } = workspace({ f: before });
  const result = await output('write_file', { path: 'f', content });
  expect(read('f')).toBe(after);
  expect(result.includes('It keeps its encoding')).toBe(content !== after);
});

test('a rewrite changes nothing but endings, and none if the lines are the same', () => {
  const text = fc.array(fc.constantFrom('a', 'b', '\n', '\r\n')).map((parts) => parts.join(''));
  fc.assert(
    fc.property(text, text, (before, after) => {
      expect(withLf(withEndingsOf(before, after))).toBe(withLf(after));
      expect(withEndingsOf(before, withLf(before))).toBe(before);
    }),
    { seed: 1 },
  );
});

test.each([
  ['a BOM that the model repeats', `${BOM}a\n`, `${BOM}a`, `${BOM}b`, `${BOM}b\n`],
  ['a BOM that the model drops', `${BOM}a\n`, `${BOM}a`, 'b', `${BOM}b\n`],
  ['a BOM that the model adds again', `${BOM}a\n`, 'a', `${BOM}b`, `${BOM}b\n`],
  ['LF, given CRLF', 'a\nb\n', 'a\r\nb', 'x\r\ny', 'x\ny\n'],
  ['CR', 'a\rb\r', 'b', 'x\ny', 'a\rx\ry\r'],
  ['mixed endings inside the match', 'a\r\nb\nc\r\nd\n', 'a\nb\nc\nd', 'A\nb\nc\nD\nE', 'A\r\nb\nc\r\nD\nE\n'],
])('edit_file keeps %s', async (_, before, old_text, new_text, after) => {
  const { output, read } = workspace({ f: before });
  expect(await output('edit_file', { path: 'f', old_text, new_text })).toMatch(/^Edited/);
  expect(read('f')).toBe(after);
});

test('edit_file says that it cannot convert line endings', async () => {
  const { call } = workspace({ f: 'a\r\n' });
  expect(await call('edit_file', { path: 'f', old_text: 'a\r\n', new_text: 'a\n' })).toEqual(failure(/Use a command/));
});

test.each([utf16le, utf16be])('UTF-16 is read, searched and changed in its own encoding (%#)', async (encode) => {
  const { output, read } = workspace({ f: encode(`${BOM}é\r\n語😀\r\n`), long: encode(BOM + '😀\n'.repeat(50_000)) });
  expect(await output('read_file', { path: 'f' })).toBe('é\r\n語😀\r\n');
  expect(await output('read_file', { path: 'long', start_line: 43_000, end_line: 44_000 })).toBe('😀\n'.repeat(1001));
  expect(await output('grep', { pattern: '語' })).toBe('f:2:語😀');
  await output('edit_file', { path: 'f', old_text: '語', new_text: 'ü\n' });
  expect(read('f', null)).toEqual(encode(`${BOM}é\r\nü\r\n😀\r\n`));
  await output('write_file', { path: 'f', content: '日\n' });
  expect(read('f', null)).toEqual(encode(`${BOM}日\r\n`));
});

describe('a file of unknown encoding', () => {
  /** "é" in Latin-1, then "表" in Shift JIS, whose second byte is a backslash. */
  const legacy = bytes('caf\xe9 old\r\n\x95\\\r\n');

  test('can have its ASCII edited', async () => {
    const { output, read } = workspace({ f: legacy });
    await output('edit_file', { path: 'f', old_text: ' old', new_text: ' new\nline' });
    expect(read('f', 'latin1')).toBe('caf\xe9 new\r\nline\r\n\x95\\\r\n');
  });

  test('is shown with a warning, unlike a file that really holds U+FFFD', async () => {
    const { output } = workspace({ f: legacy, real: '\ufffd real' });
    expect(await output('read_file', { path: 'f' })).toMatch(/^caf\ufffd old\r\n.*\r\n\[This is not the exact text/);
    expect(await output('grep', { pattern: 'old' })).toMatch(/^f:1:caf\ufffd old\n\[Not valid UTF-8.*: f\]$/);
    expect(await output('grep', { pattern: 'café' })).toMatch(/^No matches.\n\[Not valid UTF-8.*: f\]$/);
    expect(await output('read_file', { path: 'real' })).toBe('\ufffd real');
    expect(await output('grep', { pattern: 'real' })).toBe('real:1:\ufffd real');
  });

  const damaged = Buffer.concat([utf16le(`${BOM}old`), bytes('x')]);
  test.each([
    ['write_file', { content: 'new' }, legacy, /not valid UTF-8.*edit_file/],
    ['edit_file', { old_text: 'old', new_text: 'né' }, legacy, /must be ASCII/],
    ['edit_file', { old_text: 'caf\ufffd', new_text: 'tea' }, legacy, /must be ASCII/],
    ['edit_file', { old_text: '\\', new_text: '/' }, legacy, /inside a character/],
    ['edit_file', { old_text: 'o', new_text: 'new' }, utf16le('old'), /no byte-order mark/],
    ['write_file', { content: 'new' }, utf16le('old'), /no byte-order mark/],
    ['grep', { pattern: 'old' }, utf16le('old'), /no byte-order mark/],
    ['write_file', { content: 'new' }, bytes('\xff\xfe\0\0o\0\0\0'), /UTF-32/],
    ['edit_file', { old_text: 'old', new_text: 'new' }, damaged, /not valid UTF-16/],
    ['read_file', {}, damaged, /not valid .*utf-16/],
  ])('%s %j is refused, and the file is untouched (%#)', async (tool, input, before, reason) => {
    const { call, read } = workspace({ f: before });
    expect(await call(tool, { path: 'f', ...input })).toEqual(failure(reason));
    expect(read('f', null)).toEqual(before);
  });
});
