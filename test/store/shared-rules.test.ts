// Some rules are written in both TypeScript and Lua. These tests check that the two versions agree.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { finalVerifyId, newId } from '../../src/jobs/ids.ts';
import { LIMITS } from '../../src/jobs/limits.ts';
import { rank } from '../../src/jobs/rank.ts';
import { matches, mayOverlap } from '../../src/jobs/scope/pattern.ts';
import { scopeLocksOf } from '../../src/jobs/scope/scope.ts';
import { encodePattern } from '../../src/store/jobs/new-jobs.ts';
import { startRedis } from '../support/redis.ts';
import { scriptFrom } from './lua.ts';

const startScript = async (source) => scriptFrom((await startRedis()).client, source);

test('Lua and TypeScript give a job the same rank', async () => {
  const luaRank = await startScript('--- @include jobs/jobs\nreturn jobs.rank(args)');
  const ranks = [];
  for (const priority of [LIMITS.priority, 1, 0, -1, -LIMITS.priority]) {
    for (const started of [true, false]) {
      ranks.push(rank(priority, started));
      expect(await luaRank({ priority: String(priority), turns: started ? '1' : undefined })).toBe(ranks.at(-1));
    }
  }
  expect(ranks).toEqual([...new Set(ranks)].sort((a, b) => a - b));
});

test('Lua and TypeScript give a final_verify job the same id', async () => {
  const luaId = await startScript('--- @include jobs/jobs\nreturn jobs.final_verify_id(args.id)');
  const id = newId('batch');
  expect([await luaId({ id }), finalVerifyId(id)]).toEqual(Array(2).fill(`check_${id.slice('batch_'.length)}`));
});

const patternsOf = (glob) => scopeLocksOf([glob]).map(({ pattern }) => pattern);

/** Returns a function that says whether two globs overlap, first by TypeScript and then by Lua. */
async function startOverlap() {
  const inLua = await startScript(
    '--- @include scheduling/globs\nreturn globs.may_overlap(cjson.decode(args.a), cjson.decode(args.b))',
  );
  return async (a, b) => {
    const pairs = patternsOf(a).flatMap((x) => patternsOf(b).map((y) => [x, y]));
    const answers = await Promise.all(pairs.map(([x, y]) => inLua({ a: encodePattern(x), b: encodePattern(y) })));
    return [pairs.some(([x, y]) => mayOverlap(x, y)), answers.includes(true)];
  };
}

const OVERLAPS = [
  ['src', 'src/', true],
  ['src', './src/api', true],
  ['./src/api', 'src/**/*.ts', true],
  ['.', 'docs/a.md', true],
  ['src/{api,web}', 'src/web/a.ts', true],
  ['app/[id].tsx', 'app/\\[id\\].tsx', true],
  ['src/a*.ts', 'src/*b.ts', true],
  ['docs/é*.md', 'docs/été.md', true],
  ['src/api', 'src/api-v2', false],
  ['src/**/*.ts', 'docs', false],
  ['src/**/*.ts', 'src/**/*.md', false],
  ['src/*.ts', 'src/api/a.ts', false],
  ['src/a*.ts', 'src/b*.ts', false],
  ['docs/é*.md', 'docs/è*.md', false],
  ['packages/*/src', 'packages/a/test', false],
];

test('Lua and TypeScript both decide these overlaps correctly', async () => {
  const overlap = await startOverlap();
  for (const [a, b, expected] of OVERLAPS) {
    expect([...(await overlap(a, b)), ...(await overlap(b, a))], `${a} and ${b}`).toEqual(Array(4).fill(expected));
  }
});

test('Lua and TypeScript agree on any two globs, and never miss a path that matches both', async () => {
  const overlap = await startOverlap();
  const names = ['a', 'b', 'ab', 'a.ts', 'é.md', '😀'];
  const wildcards = ['*', '**', 'a*', '*b', '*.ts', 'a*.ts', 'é*', '?', '[ab]', '{a,b}', '😀*'];
  const pathOf = (parts) =>
    fc.array(fc.constantFrom(...parts), { minLength: 1, maxLength: 3 }).map((all) => all.join('/'));
  const glob = pathOf([...names, ...wildcards]);
  const paths = fc.sample(pathOf(names), { seed: 1, numRuns: 100 });

  const property = fc.asyncProperty(glob, glob, async (a, b) => {
    const [inTypeScript, inLua] = await overlap(a, b);
    expect(inLua).toBe(inTypeScript);
    if (inLua) return;
    const both = [patternsOf(a), patternsOf(b)];
    expect(paths.filter((path) => both.every((list) => list.some((pattern) => matches(pattern, path))))).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});
