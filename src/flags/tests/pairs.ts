/** Decides which test after a change is which test before it. */
import { type Difference, pairBy } from '../collections.ts';
import type { Test } from './test-file.ts';
import { WordIndex } from './word-index.ts';
import { distinct, share, signature, type Word } from './words.ts';

/** Keys that identify a test, from the surest to the least sure. */
const IDENTITIES: ((test: Test) => unknown[])[] = [
  (test) => [test.path, test.shared, test.suite, test.name, signature(test.words)],
  (test) => [test.path, test.shared, test.name, signature(test.words)],
  (test) => [test.path, test.shared, test.suite, test.name],
  (test) => [test.shared ? test.stem : '', test.name, signature(test.words)],
  (test) => [test.stem, test.shared, signature(test.words)],
  (test) => [test.path, test.shared, test.name],
];

/** How alike a renamed or rewritten test must be to its old self. A test in an unrelated file needs more proof. */
const MIN_SIMILARITY = { sameFile: 0.55, otherFile: 0.95 };

interface Profile {
  test: Test;
  words: Word[];
  texts: Set<string>;
  name: Set<string>;
  literals: string;
}

function profile(test: Test): Profile {
  return {
    test,
    words: distinct(test.words).slice(0, 200),
    texts: new Set(test.words.map(({ text }) => text)),
    name: new Set(test.name.split(' ')),
    literals: test.words.flatMap(({ text, kind }) => (kind === 'literal' ? text : [])).join(' '),
  };
}

/**
 * Up to 1 for the share of the old body that the new one has, plus a bonus for the name. What the tests call must agree,
 * unless they have the same values in the same order, as after the renaming of the function under test.
 */
function similarity(before: Profile, after: Profile, sameFile: boolean): number {
  const kept = ({ text }: Word): boolean => after.texts.has(text);
  const body = share(before.words, kept);
  const calls = share(
    before.words.filter(({ kind }) => kind === 'call'),
    kept,
  );
  const name =
    [...before.name].filter((word) => after.name.has(word)).length / Math.max(before.name.size, after.name.size);
  const sameValues = sameFile && before.literals.includes(' ') && before.literals === after.literals;
  return (body + (sameValues ? 1 : Math.min(body, calls))) / 2 + name * (sameFile ? 0.55 : 0.3);
}

function pairSimilar(
  { removed, added }: Difference<Test>,
  related: (before: Test, after: Test) => boolean,
): [Test, Test][] {
  const profiles = (tests: Test[]): Profile[] => tests.filter(({ shared }) => !shared).map(profile);
  const index = new WordIndex<Profile>();
  for (const after of profiles(added)) index.add(after, after.test.stem, [after.test.name, ...after.texts]);
  const candidates = profiles(removed).flatMap((before) =>
    index.search(before.test.stem, [...before.words, { text: before.test.name, kind: 'name' }]).flatMap((after) => {
      const sameFile = related(before.test, after.test);
      const score = similarity(before, after, sameFile);
      return score >= MIN_SIMILARITY[sameFile ? 'sameFile' : 'otherFile']
        ? { before: before.test, after: after.test, score }
        : [];
    }),
  );
  const taken = new Set<Test>();
  const pairs: [Test, Test][] = [];
  for (const { before, after } of candidates.toSorted((a, b) => b.score - a.score)) {
    if (taken.has(before) || taken.has(after)) continue;
    taken.add(before).add(after);
    pairs.push([before, after]);
  }
  return pairs;
}

/** Maps each old test that still exists to its new version. */
export function pairTests(before: Test[], after: Test[]): Map<Test, Test> {
  const oldPaths = new Set(before.map(({ path }) => path));
  const newPaths = new Set(after.map(({ path }) => path));
  const sameFile = (a: Test, b: Test): boolean =>
    a.path === b.path || (a.stem === b.stem && !newPaths.has(a.path) && !oldPaths.has(b.path));

  const successors = new Map<Test, Test>();
  let rest: Difference<Test> = { removed: before, added: after };
  for (const identity of IDENTITIES) {
    const result = pairBy(rest, (test) => identity(test).join('\0'));
    for (const [old, current] of result.pairs) successors.set(old, current);
    rest = result;
  }
  for (const [old, current] of pairSimilar(rest, sameFile)) successors.set(old, current);
  return successors;
}
