import fc from 'fast-check';
import { expect } from 'vitest';
import { entriesOutside, scopeIssue, scopesCollide, writableIn } from '../../src/jobs/scope/scope.ts';
import { fuzz, textOf } from './support.ts';

const SYNTAX = ['*', '**', '?', '[', ']', '[!', '[^', '-', '{', '}', ',', '\\', '.', '..', '(', '$', '\n', '🌊'];
const glob = textOf([...SYNTAX, 'a', 'b', 'z', '/', '/'], 10);
const path = fc
  .array(fc.constantFrom('a', 'b', 'ab', 'a.b', '[a]', '-', '🌊'), { minLength: 1, maxLength: 3 })
  .map((names) => names.join('/'));

fuzz(
  'an entry is refused with a reason, or else can be matched and compared',
  [glob, glob, path],
  (a, b, file) => {
    if (scopeIssue([a]) || scopeIssue([b])) return;

    expect(scopesCollide([a], [a])).toBe(true);
    expect(scopesCollide([a], [b])).toBe(scopesCollide([b], [a]));
    if (writableIn([a])(file) && writableIn([b])(file)) expect(scopesCollide([a], [b])).toBe(true);
  },
  400,
);

const entry = fc
  .array(fc.constantFrom('a', 'b', '*', '**', 'a*', '?', '*.b', '{a,b}', '[a]', '.'), { minLength: 1, maxLength: 3 })
  .map((parts) => parts.join('/'));

fuzz(
  'a child whose scope is accepted can write nothing that its parent cannot',
  [entry, entry, path],
  (child, parent, file) => {
    if (entriesOutside([child], [parent]).length > 0 || !writableIn([child])(file)) return;
    expect(writableIn([parent])(file)).toBe(true);
  },
  400,
);
