import { expect, it } from 'vitest';
import { flagsBetween } from './support.ts';

const added = (before, after) => flagsBetween('suppressions_added', before, after);

it.each([
  ['a.js', '// eslint-disable-next-line no-console', 'eslint-disable-next-line'],
  ['a.js', '/* eslint-disable */', 'eslint-disable'],
  ['a.js', '/* eslint no-console: "off" */', 'eslint'],
  ['a.tsx', '<a>{/* @ts-ignore */}</a>', '@ts-ignore'],
  ['a.ts', '// @ts-expect-error: it is fine', '@ts-expect-error'],
  ['a.ts', '// biome-ignore lint/style/noVar: old', 'biome-ignore'],
  ['a.js', '/* istanbul ignore next */', 'istanbul ignore'],
  ['a.py', 'import a  # noqa', 'noqa'],
  ['a.py', 'a = 1  # why  # type: ignore[assignment]', 'type: ignore'],
  ['a.py', '# pylint: disable=all', 'pylint: disable'],
  ['a.py', 'if a:  # pragma: no cover', 'pragma: no cover'],
  ['A.java', '@SuppressWarnings("unchecked") class A {}', '@SuppressWarnings'],
  ['A.java', 'int a; // NOSONAR', 'NOSONAR'],
  ['A.kt', '@file:Suppress("UNUSED")', '@file:Suppress'],
  ['a.go', 'f() //nolint:errcheck // it cannot fail', 'nolint'],
  ['a.go', '// #nosec G101', 'nosec'],
  ['a.rs', '#[allow(dead_code)]', 'allow'],
  ['a.rs', '#![cfg_attr(test, allow(clippy::all))]', 'allow'],
  ['A.cs', '#pragma warning disable CS0168', '#pragma warning disable'],
  ['A.cs', '[ExcludeFromCodeCoverage]', 'ExcludeFromCodeCoverage'],
  ['a.sh', '# shellcheck disable=SC2086', 'shellcheck disable'],
  ['a.rb', '# rubocop:disable Style/For', 'rubocop:disable'],
  ['a.cpp', 'f(); // NOLINT', 'NOLINT'],
])('%s: %s', (path, line, directive) => {
  expect(added({ [path]: 'a\n' }, { [path]: `a\n${line}\n` })).toEqual([
    `${path}: 1 suppression was added (${directive})`,
  ]);
  expect(added({ [path]: `a\n${line}\n` }, { [path]: `${line}\nb\na\n` })).toEqual([]);
  expect(added({ [path]: line }, { [path]: '', [`new/${path}`]: line })).toEqual([]);
  expect(added({ [path]: line }, { [path]: `${line}\n${line}` })).toHaveLength(1);
  expect(added({}, { [path]: `log(${JSON.stringify(line)})` })).toEqual([]);
});

it.each([
  ['another rule on the same line', { 'a.py': 'a  # noqa: E501' }, { 'a.py': 'a  # noqa: E501, F401' }],
  ['a rule widened to all', { 'a.py': 'a  # noqa: E501' }, { 'a.py': 'a  # noqa' }],
  ['a line widened to the file', { 'a.js': '// eslint-disable-line a' }, { 'a.js': '/* eslint-disable a */' }],
  ['a different one removed elsewhere', { 'a.js': '// eslint-disable-line a' }, { 'b.js': '// eslint-disable-line b' }],
  ['a rule on a later line of a list', { 'a.rs': '#![allow(\n  a,\n)]' }, { 'a.rs': '#![allow(\n  a,\n  b,\n)]' }],
])('flags %s', (_, before, after) => {
  expect(added(before, after)).toHaveLength(1);
});

it.each([
  ['prose', {}, { 'a.js': '// We avoid eslint-disable and @ts-ignore here.', 'A.java': '// @SuppressWarnings("a")' }],
  ['documentation', {}, { 'a.md': '// eslint-disable' }],
  ['a new reason', { 'a.js': '// eslint-disable-line a -- old' }, { 'a.js': '// eslint-disable-next-line a -- new' }],
  ['a stricter directive', { 'a.ts': '// @ts-ignore' }, { 'a.ts': '// @ts-expect-error no types' }],
  ['a narrower one', { 'a.py': 'a  # noqa' }, { 'a.py': 'a  # noqa: E501, F401' }],
  ['a translation', { 'A.java': '@SuppressWarnings("unchecked")' }, { 'A.kt': '@Suppress("UNCHECKED_CAST")' }],
  [
    'a comment that became an annotation',
    { 'A.java': '//noinspection unchecked' },
    { 'A.java': '@SuppressWarnings("unchecked")' },
  ],
  ['the end of one', {}, { 'a.js': '/* eslint-enable */ /* c8 ignore stop */', 'A.cs': '#pragma warning restore CS1' }],
  ['methods with the same names', {}, { 'a.rs': 'allow(a); b.expect("c");' }],
])('accepts %s', (_, before, after) => {
  expect(added(before, after)).toEqual([]);
});
