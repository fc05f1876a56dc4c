import fc from 'fast-check';
import { expect, test } from 'vitest';
import { commonLength, openingOf } from '../../src/jobs/conversation/shared-prefix.ts';
import { markSharedPrefixes } from '../../src/planning/shared-prefixes.ts';

const guide = (name, rules = 100) => Array.from({ length: rules }, (_, i) => `${name} rule ${i}: keep it.\n`).join('');
const [A, B, HOUSE] = [guide('A'), guide('B'), guide('House')];
const each = (count, prompt) => Array.from({ length: count }, (_, i) => prompt(`src/f${i}.ts`));

/** The shared prefixes of each job, as text. */
async function prefixesOf(fields) {
  const jobs = fields.map((field) => ({ spec: typeof field === 'string' ? { prompt: field } : { ...field } }));
  await markSharedPrefixes(jobs);
  return jobs.map(({ spec }) => spec.shared_prefix_lengths.map((length) => openingOf(spec).slice(0, length)));
}

const ONE_LINE = A.replaceAll('\n', ' ');
const CHINESE = '保留原有的行为。'.repeat(100);

test.each([
  ['one guide ends at its last line', each(30, (path) => `${A}Convert ${path}`), each(30, () => [A])],
  ['a guide of one line ends at a word', each(3, (path) => ONE_LINE + path), each(3, () => [ONE_LINE])],
  ['a Chinese guide ends at a sentence', each(3, (path) => CHINESE + path), each(3, () => [CHINESE])],
  ['equal prompts keep their last line', each(2, () => `${A}Convert it.\n`), each(2, () => [A])],
  ['a short start is not shared', each(3, (path) => `Keep it.\n${path}\n${A}`), each(3, () => [])],
  ['one job shares nothing', [`${A}Go`], [[]]],
  ['each group gets its own guide', each(3, (path) => [A + path, B + path]).flat(), each(3, () => [[A], [B]]).flat()],
  ['an odd job changes nothing', [...each(3, (path) => A + path), `${B}Sum up`], [...each(3, () => [A]), []]],
  [
    'a job that leaves the guide early does not shorten it',
    [...each(3, (path) => A + path), `${guide('A', 90)}Sum up`],
    [...each(3, () => [guide('A', 90), A]), [guide('A', 90)]],
  ],
  [
    'groups also share what comes before their guides',
    each(3, (path) => [HOUSE + A + path, HOUSE + B + path]).flat(),
    each(3, () => [A, B].map((own) => [HOUSE, HOUSE + own])).flat(),
  ],
  [
    'a prefix runs from the instructions into the prompt',
    each(2, (path) => ({ instructions: HOUSE, prompt: A + path })),
    each(2, () => [`${HOUSE}\n\n${A}`]),
  ],
  [
    'instructions that differ are searched too',
    each(2, (path) => ({ instructions: HOUSE + path, prompt: A })),
    each(2, () => [HOUSE]),
  ],
])('%s', async (_, jobs, expected) => {
  expect(await prefixesOf(jobs)).toEqual(expected);
});

test('a guide that many jobs share is kept when smaller groups share more', async () => {
  const jobs = each(40, (path) => path).map(
    (path, i) => `${A}Team ${i >> 3}\nModule ${i >> 2}\nPair ${i >> 1}\n${path}`,
  );
  for (const prefixes of await prefixesOf(jobs)) expect(prefixes).toEqual([A, expect.any(String)]);
});

test('commonLength agrees with a comparison of each character', () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'b'), maxLength: 6 });
  const agrees = fc.property(text, fc.array(text, { minLength: 1, maxLength: 4 }), (start, ends) => {
    const texts = ends.map((end) => start + end);
    let length = 0;
    while (length < texts[0].length && texts.every((other) => other[length] === texts[0][length])) length++;
    expect([commonLength(texts), commonLength(texts, start.length)]).toEqual([length, length]);
  });
  fc.assert(agrees, { seed: 1 });
});
