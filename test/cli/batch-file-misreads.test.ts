import { describe, expect, test } from 'vitest';
import { readBatchFile } from '../../src/cli/batch-file/batch-file.ts';

const read = (name, content) => readBatchFile(name, Buffer.from(content));
const jobsIn = (name, content) => read(name, content).batch.jobs;

describe('a drawn table', () => {
  const JOBS = [
    { key: 'a', prompt: '"Fix" it', scope: ['src/a.ts', 'src/*.js'], verify: 'ls | wc' },
    { key: 'b', prompt: 'One\nTwo' },
  ];
  const TABLE = [
    '| **Key** | Prompt | Scope | `verify` |',
    '|:--|:-:|--:|---|',
    '| a | "Fix" it | `src/a.ts`, `src/*.js` | `ls \\| wc` |',
    '| b | One<br>Two | | |',
  ];

  test.each([
    ['in Markdown', TABLE],
    ['under a heading', ['# Jobs', '', ...TABLE]],
    ['without outer bars', TABLE.map((line) => line.slice(1, -1))],
    ['with numbered rows', TABLE.map((line, i) => ['| # ', '|---', '| 1 ', '| 2 '][i] + line)],
    ['with borders', ['+--+--+', TABLE[0], '+==+==+', TABLE[2], '+--+--+', TABLE[3], '+--+--+']],
    ['in two parts', [...TABLE.slice(0, 3), '', ...TABLE.toSpliced(2, 1)]],
  ])('%s', (_, lines) => {
    for (const name of ['a.md', 'a.csv'])
      expect(read(name, lines.join('\n'))).toMatchObject({ batch: { jobs: JOBS }, warnings: [] });
  });

  test('leaves out the text below it, and says so', () => {
    expect(read('a.md', [...TABLE, '', 'Thanks!'].join('\n'))).toMatchObject({
      batch: { jobs: JOBS },
      warnings: ['a.md, line 6: "Thanks!" is not a row of the table, so it is left out.'],
    });
  });

  test.each([
    ['| Task | File |\n|---|---|\n| Fix | a |', 'line 1: There is no "prompt" column'],
    ['| prompt |\n|---|\n| ls | wc |', 'line 3: "wc" is in column 3'],
    ['| key | prompt |\n|-|-|\n| a | Go |\n\n| Who | When |\n|-|-|', 'line 5: A second table'],
  ])('%j is refused', (text, message) => expect(() => read('a.md', text)).toThrow(message));
});

describe('curly quotes', () => {
  test.each([
    ['a.yaml', '- “prompt”: ‘Don’t stop’\n  scope: [“src/b.ts”, „src/api“]'],
    ['a.csv', "“prompt”,scope\n“Don’t stop”,“src/b.ts”; 'src/api'"],
  ])('around a value in %s are removed', (name, text) => {
    expect(jobsIn(name, text)).toEqual([{ prompt: 'Don’t stop', scope: ['src/b.ts', 'src/api'] }]);
  });

  test('inside a value, or inside straight quotes, are text', () => {
    expect(jobsIn('a.yaml', '- “a” is now “b”\n- "“c”"')).toEqual([{ prompt: '“a” is now “b”' }, { prompt: '“c”' }]);
  });

  test.each([
    ['a.yaml', '- prompt: Go\n  scope: [“a, b”]'],
    ['a.yaml', '- prompt: Go\n  scope: [“{{path}}”]'],
    ['a.yaml', '- key: a\n  prompt: “Fix: this”'],
    ['a.csv', 'prompt,verify\n“Fix this, then that”'],
  ])('that hold punctuation are refused in %s: %j', (name, text) => {
    expect(() => read(name, text)).toThrow(/line 2: .*curly quotes/i);
  });
});

describe('plain text', () => {
  test('has no job for a rule', () => {
    expect(jobsIn('a.txt', 'One\n---\nTwo\n* * *\n=====')).toEqual([{ prompt: 'One' }, { prompt: 'Two' }]);
  });

  test('loses its colour codes', () => {
    expect(jobsIn('a.txt', 'Fix \x1b[35msrc/a.ts\x1b[m')).toEqual([{ prompt: 'Fix src/a.ts' }]);
  });

  test.each([
    ['One\n## More\nTwo', 'line 2: Plain text has no comments'],
    ['- Fix the parser and\n  its tests', 'line 2: This indented line'],
    ['Do these:\nOne', 'line 1: This line ends with a colon'],
  ])('%j gets a warning', (text, warning) => {
    expect(read('a.txt', text).warnings).toEqual([expect.stringContaining(warning)]);
  });
});

test.each([
  ['a.txt', '200,000 jobs', () => 'Go\n'.repeat(200_001)],
  ['a.yaml', '2,000,000 lines', () => '\n'.repeat(2_000_001)],
  ['a.csv', '8,000,000 characters', () => `key,prompt\n${','.repeat(8_000_001)}`],
  ['a.json', '128 MiB', () => Buffer.alloc(128 * 2 ** 20 + 1)],
])('%s is refused over %s', (name, limit, content) => {
  expect(() => read(name, content())).toThrow(`A batch file can have at most ${limit}`);
});
