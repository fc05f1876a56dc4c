import fc from 'fast-check';
import { expect, test } from 'vitest';
import { escapeGlob } from '../../src/jobs/scope/pattern.ts';
import { scopeIssue, scopesCollide, writableIn } from '../../src/jobs/scope/scope.ts';
import { openFleet } from '../store/fleet.ts';

test('readers share, and a writer excludes them', () => {
  expect(scopesCollide({ read: ['src'] }, { read: ['src'] })).toBe(false);
  expect(scopesCollide({ read: ['src'] }, ['src/a.ts'])).toBe(true);
});

test.each([
  ['', 'empty'],
  ['/etc', 'relative'],
  ['C:\\src', 'relative'],
  ['src\\api', 'separate folders'],
  ['src/../..', '".."'],
  ['!src', 'list what is included'],
  ['{a,a}'.repeat(60), 'alternatives'],
])('the entry "%s" is refused', (entry, message) => {
  expect(scopeIssue([entry])).toContain(message);
});

test('an escaped path matches itself and no other path', () => {
  const name = fc
    .string({ unit: fc.constantFrom('a', 'C', 'é', ...'*?[]{},!\\~: .\n'.split('')), minLength: 1, maxLength: 4 })
    .filter((text) => text !== '.' && text !== '..');
  const path = fc.tuple(name, name).map((names) => names.join('/'));
  const property = fc.property(path, path, (own, other) => {
    const isWritable = writableIn([escapeGlob(own)]);
    expect([isWritable(own), isWritable(other)]).toEqual([true, own === other]);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

const NAMES = ['a', 'ab', 'a.ts', 'b.ts', 'é.md', '[a].ts'];
const GLOBS = ['*', '**', 'a*', '*b', '*.ts', '?.md', 'é*', '[a].ts', '[!a]*', '{a,b.ts}', 'a*.ts'];
const entry = fc
  .array(fc.constantFrom(...NAMES, ...GLOBS), { minLength: 1, maxLength: 3 })
  .map((parts) => parts.join('/'));
const pathsOf = (depth) =>
  depth === 1 ? NAMES : NAMES.flatMap((name) => [name, ...pathsOf(depth - 1).map((rest) => `${name}/${rest}`)]);

test('two scopes that can write one path always collide', () => {
  const paths = pathsOf(4);
  const property = fc.property(entry, entry, (a, b) => {
    fc.pre(!scopesCollide([a], [b]));
    expect(paths.filter(writableIn([a])).filter(writableIn([b]))).toEqual([]);
  });
  fc.assert(property, { seed: 2, numRuns: 400 });
});

test('the store makes a job wait exactly when the plan says that its scope collides', async () => {
  const fleet = await openFleet();
  const scope = fc.oneof(fc.tuple(entry), fc.record({ read: fc.tuple(entry) }));
  const pairs = fc.sample(fc.tuple(scope, scope), { seed: 3, numRuns: 500 });

  await fleet.batch(pairs.flatMap((pair, i) => pair.map((one) => ({ scope: one, branch: `b${i}` }))));

  const seconds = (await fleet.jobs()).filter((_, i) => i % 2 === 1);
  expect(seconds.map((job, i) => [pairs[i], job.waiting_on === 'scope'])).toEqual(
    pairs.map((pair) => [pair, scopesCollide(...pair)]),
  );
});
