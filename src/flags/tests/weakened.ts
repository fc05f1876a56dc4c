import type { Details, SourceChange } from '../change.ts';
import { Additions, compareChecks } from './additions.ts';
import { pairTests } from './pairs.ts';
import { SKIPPED } from './skips.ts';
import { readTests, type Test } from './test-file.ts';

/** The words for one and for several. */
const PHRASES = {
  deleted: ['test was deleted', 'tests were deleted'],
  skipped: ['test is now skipped', 'tests are now skipped'],
  moved: [
    'test is now in a file that the runner does not look for',
    'tests are now in a file that the runner does not look for',
  ],
  focused: ['test is now the only one that runs', 'tests are now the only ones that run'],
  cases: ['test case was removed', 'test cases were removed'],
  assertions: ['assertion was removed or can no longer fail', 'assertions were removed or can no longer fail'],
};

interface Finding {
  path: string;
  kind: keyof typeof PHRASES;
  count: number;
}

/** A test that has no successor was deleted, unless its checks are now in other tests. */
function judgeMissing(test: Test, additions: Additions): Finding[] {
  // A test with no assertion checks that its code runs.
  const checks = test.assertions.length > 0 ? test.assertions : [test];
  const lost = additions.countLost(test, undefined, checks);
  if (lost === 0) return [];
  return [
    lost === checks.length
      ? { path: test.path, kind: 'deleted', count: 1 }
      : { path: test.path, kind: 'assertions', count: lost },
  ];
}

/** What became of a test that ran before the change. */
function judge(before: Test, after: Test | undefined, additions: Additions): Finding[] {
  if (!after && !before.shared) return judgeMissing(before, additions);
  if (after && !after.shared) {
    if (after.skipped > before.skipped) return [{ path: after.path, kind: 'skipped', count: 1 }];
    if (before.discovered && !after.discovered) return [{ path: before.path, kind: 'moved', count: 1 }];
  }
  return (['assertions', 'cases'] as const).flatMap((kind) => {
    // A helper that is gone is judged by what became of the tests that called it.
    const checks = before[kind].filter(({ helper }) => helper === undefined || after?.helpers?.has(helper));
    const { removed, growth } = compareChecks(checks, after?.[kind]);
    if (growth >= 0) return [];
    const lost = additions.countLost(before, after, removed);
    return lost === 0 ? [] : { path: (after ?? before).path, kind, count: Math.min(lost, -growth) };
  });
}

function describe(findings: Finding[]): Details {
  const totals = new Map<string, Map<Finding['kind'], number>>();
  for (const { path, kind, count } of findings) {
    const counts = totals.get(path) ?? new Map<Finding['kind'], number>();
    totals.set(path, counts.set(kind, (counts.get(kind) ?? 0) + count));
  }
  const phrase = ([kind, count]: [Finding['kind'], number]): string => `${count} ${PHRASES[kind][count === 1 ? 0 : 1]}`;
  return new Map(Array.from(totals, ([path, counts]) => [path, Array.from(counts, phrase).join('; ')]));
}

export function findWeakenedTests(changes: SourceChange[]): Details {
  const before = changes.flatMap((change) => readTests(change.path, change.language, change.before));
  const after = changes.flatMap((change) => readTests(change.path, change.language, change.after));
  const successors = pairTests(before, after);
  const predecessors = new Map(Array.from(successors, ([old, current]) => [current, old]));
  const additions = new Additions(after, predecessors);

  const weakened = before
    .filter(({ skipped }) => skipped < SKIPPED.always)
    .flatMap((test) => judge(test, successors.get(test), additions));
  const focused = after
    .filter((test) => test.focused && !test.shared && !predecessors.get(test)?.focused)
    .map(({ path }): Finding => ({ path, kind: 'focused', count: 1 }));
  return describe([...weakened, ...focused]);
}
