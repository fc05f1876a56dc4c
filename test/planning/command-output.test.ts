import { expect, test } from 'vitest';
import { itemsIn } from '../../src/planning/for-each/command-output.ts';
import { keyOf } from '../../src/planning/for-each/keys.ts';

const COMMITTED = ['a.ts', 'src/b.ts', 'src/数据.ts', 'link', 'ends ', '{"odd":1}', 'vendor/kept.js'];

function read(stdout) {
  const warnings = [];
  const output = { stdout, root: '/workspace', ignored: ['node_modules', 'vendor'] };
  const items = itemsIn(output, COMMITTED, (warning) => warnings.push(warning));
  return { items, paths: items.map(({ path }) => path), warnings };
}

test.each([
  ['./src/b.ts\r\n\r\n  \na.ts', ['src/b.ts', 'a.ts']],
  ['a.ts\n./a.ts\nsrc/../a.ts\n/workspace/a.ts\n  a.ts \n{"path":"./a.ts"}', ['a.ts']],
  ['src/\n/workspace\n', ['src', '.']],
  ['a.ts\0src/b.ts\0', ['a.ts', 'src/b.ts']],
  ['"src/\\346\\225\\260\\346\\215\\256.ts"', ['src/数据.ts']],
  ['ends \n{"odd":1}\nvendor/kept.js', ['ends ', '{"odd":1}', 'vendor/kept.js']],
])('%j selects %j', (stdout, paths) => {
  expect(read(stdout)).toMatchObject({ paths, warnings: [] });
});

test.each([
  ['a.ts\n../secret', /^Line 2 .*is outside the repository/],
  ['src/../../secret', /is outside the repository/],
  ['/etc/hosts', /is outside the repository/],
  ['/workspace-2/a.ts', /is outside the repository/],
  ['/workspace/../a.ts', /is outside the repository/],
  ['~/notes', /is outside the repository/],
  ['{"path":".."}', /is outside the repository/],
  ['link/hosts', /"link" is a link or a file/],
  ['{"path":7}', /"path" that is empty or not text/],
  ['{\n  "path": "a.ts"\n}', /^Line 1 .*is not valid JSON.*jq -c/],
  ["{'path': 'a.ts'}", /is not valid JSON/],
  ['[{"path":"a.ts"}]', /is a list/],
  [`{"a":${'['.repeat(40)}${']'.repeat(40)}}`, /nested over 32 levels/],
  ['x'.repeat(5000), /longer than 4096 characters/],
  ['.git/config', /printed only paths that git ignores/],
])('output %#, %.30s, is refused', (stdout, message) => {
  expect(() => read(stdout)).toThrow(message);
});

test('ignored paths are left out and new paths are kept, each with a warning', () => {
  expect(read('./.git/index\nnode_modules/x/a.js\n{a,b}.txt\n[id].tsx')).toMatchObject({
    paths: ['{a,b}.txt', '[id].tsx'],
    warnings: [expect.stringContaining('".git/index", "node_modules/x/a.js"'), expect.stringContaining('"[id].tsx"')],
  });
});

test('fields keep what was printed, except for the checkout’s own path', () => {
  const [{ printed }] = read(
    '{"id":12345678901234567890,"v":1.10,"n":3,"s":"1.10 \\" 1.0","at":"/workspace/a.ts"}',
  ).items;
  expect(printed.fields).toEqual({ id: '12345678901234567890', v: '1.10', n: 3, s: '1.10 " 1.0', at: 'a.ts' });
});

test('lines that share a path, or have none, get unique keys that do not depend on their order', () => {
  const lines = ['{"path":"a.ts","line":1}', '{"path":"a.ts","line":2}', '{"path":"src/b.ts","line":1}', '{"id":1}'];
  const keysOf = (list) => read(list.join('\n')).items.map((item) => keyOf(undefined, [item]));

  const keys = keysOf(lines);

  expect(keys.map((key) => key.replace(/#\w{12}$/, '#'))).toEqual(['a.ts#', 'a.ts#', 'src/b.ts', 'item#']);
  expect(new Set(keys).size).toBe(4);
  expect(keysOf(lines.toReversed())).toEqual(keys.toReversed());
});
