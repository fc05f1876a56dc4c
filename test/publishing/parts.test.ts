import fc from 'fast-check';
import { expect, test } from 'vitest';
import { groupWork } from '../../src/publishing/groups.ts';
import { assignParts } from '../../src/publishing/parts.ts';

const changeOf = (path) => ({ path, before: null, after: '100644 1' });

/** `jobs` gives each job's paths, and optionally its dependencies. */
function group(jobs) {
  const entries = Object.entries(jobs).map(([id, [paths, dependsOn = []]]) => ({ id, key: id, paths, dependsOn }));
  const landed = entries.filter(({ paths }) => paths.length > 0);
  const commits = landed.map(({ id, paths }) => ({ jobId: id, changes: paths.map(changeOf) }));
  const changes = [...new Set<string>(landed.flatMap(({ paths }) => paths))].sort().map(changeOf);
  return groupWork({ commits, changes }, entries);
}

const membersOf = (groups) => groups.map(({ members }) => members.join(' '));
const split = (more) => ({ labelOf: () => '', maxFiles: Infinity, resultBranch: 'r', reserved: [], ...more });

test('a job that changed nothing passes a dependency on, but does not tie together the jobs that it plans or sums up', () => {
  const groups = group({
    plan: [[]],
    a: [['a'], ['plan']],
    b: [['b'], ['plan']],
    read: [[], ['b']],
    c: [['c'], ['read']],
    summary: [[], ['a', 'c']],
  });
  expect(membersOf(groups)).toEqual(['a', 'b c']);
});

test('a job that removes a file stays with one that puts a folder in its place', () => {
  expect(membersOf(group({ a: [['x']], b: [['x/y/z']], c: [['xy']] }))).toEqual(['a b', 'c']);
});

test('every job and file is in one part, related jobs stay together, and more jobs move no unrelated work', () => {
  const job = fc.record({ paths: fc.uniqueArray(fc.nat(40), { minLength: 1, maxLength: 3 }), needs: fc.nat(60) });
  const property = fc.property(fc.array(job, { minLength: 2, maxLength: 20 }), fc.nat(8), (specs, size) => {
    const entries = specs.map(({ paths, needs }, at) => [
      `j${at}`,
      [paths.map(String), needs < at ? [`j${needs}`] : []],
    ]);
    const options = split({ maxFiles: size + 1 });
    const earlier = assignParts(group(Object.fromEntries(entries.slice(0, -1))), [], options);
    const groups = group(Object.fromEntries(entries));
    const parts = assignParts(groups, earlier, options);
    const partOf = (id, among = parts) => among.find(({ members }) => members.includes(id));
    const pathsOf = ({ changes }): string[] => changes.map(({ path }) => path);

    expect(parts.flatMap(({ members }) => members).sort()).toEqual(entries.map(([id]) => String(id)).sort());
    expect(parts.flatMap(pathsOf).sort()).toEqual([...new Set(entries.flatMap(([, [paths]]) => paths))].sort());
    for (const [id, [paths, needs]] of entries) {
      expect(pathsOf(partOf(id))).toEqual(expect.arrayContaining(paths));
      for (const needed of needs) expect(partOf(needed)).toBe(partOf(id));
    }
    for (const { members } of groups.filter((it) => !it.members.includes(entries.at(-1)[0])))
      expect(partOf(members[0]).branch).toBe(partOf(members[0], earlier).branch);
    for (const part of assignParts(groups, [], options).filter(({ changes }) => changes.length > size + 1))
      expect(membersOf(groups)).toContain(part.members.join(' '));
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test('a label of any text gives a valid branch that no other part or person has', () => {
  const labels = ['API/', 'api/', '../-x.lock/', '~~/', '文档/', 'taken/', 'x'.repeat(300)];
  const groups = labels.map((label) => ({ members: [label], changes: [changeOf(label)] }));
  const parts = assignParts(groups, [], split({ labelOf: ({ members }) => members[0], reserved: ['r-taken'] }));
  expect(parts.map(({ branch }) => branch.slice(2))).toEqual([
    'API',
    'api-2',
    'x-lock',
    'part-1',
    '文档',
    'taken-2',
    'x'.repeat(40),
  ]);
});

test('more than 500 parts are refused', () => {
  const groups = Array.from({ length: 501 }, (_, at) => ({ members: [`${at}`], changes: [changeOf(`${at}`)] }));
  expect(() => assignParts(groups, [], split({ maxFiles: 1 }))).toThrow(/over 500 parts. Raise max_files/);
});
