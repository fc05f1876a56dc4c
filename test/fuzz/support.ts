import fc from 'fast-check';
import { test } from 'vitest';

const seed = Number(process.env.FUZZ_SEED ?? 1);
const times = Number(process.env.FUZZ_TIMES ?? 1);

/** A test of a property. `FUZZ_TIMES=100` runs it for that much longer, and `FUZZ_SEED` on other inputs. */
export function fuzz(name, arbitraries, check, runs = 80) {
  const property = fc.property(...arbitraries, check);
  test(name, { timeout: 90_000 * times }, () => fc.assert(property, { seed, numRuns: runs * times }));
}

/** Text put together from pieces that mean something to the parser, which random characters seldom do. */
export const textOf = (pieces, maxLength = 20) =>
  fc
    .array(
      fc.oneof({ arbitrary: fc.constantFrom(...pieces), weight: 9 }, fc.string({ unit: 'binary', maxLength: 2 })),
      {
        maxLength,
        size: 'max',
      },
    )
    .map((parts) => parts.join(''));

/** One of `samples`, with a few stretches replaced by `patch`. */
export const mutated = (samples, patch) =>
  fc
    .tuple(fc.constantFrom(...samples), fc.array(fc.tuple(fc.noBias(fc.nat()), fc.nat(6), patch), { maxLength: 3 }))
    .map(([sample, edits]) =>
      edits.reduce((text, [position, length, insert]) => {
        const at = position % (text.length + 1);
        return text.slice(0, at) + insert + text.slice(at + length);
      }, sample),
    );

const DEPTH = 10_000;
/** As text, because no value could stand for some of these: `JSON.parse` reads them, and `JSON.stringify` cannot write them. */
const ODD_JSON = [
  '1e999',
  '1e308',
  '-1',
  '0.5',
  '9007199254740993',
  '"\\ud800"',
  '{"__proto__":{"a":1}}',
  '{"toString":0}',
];
const jsonText = fc.oneof(
  fc.json({ maxDepth: 2 }),
  fc.constantFrom(...ODD_JSON, `${'{"a":'.repeat(DEPTH)}0${'}'.repeat(DEPTH)}`),
);

/** One of `samples`, in whose lines of JSON a few values have become others, of any type. */
export const retyped = (samples) =>
  fc
    .tuple(fc.constantFrom(...samples), fc.array(fc.tuple(fc.noBias(fc.nat()), jsonText), { maxLength: 4 }))
    .map(([sample, edits]) => {
      const revive = (reviver) => sample.replace(/\{.*\}/g, (json) => JSON.stringify(JSON.parse(json, reviver)));
      let [count, position] = [0, 0];
      revive((_, value) => (count++, value));
      const marked = revive((_, value) => {
        const edit = edits.findIndex(([at]) => at % count === position);
        position += 1;
        return edit < 0 ? value : `@${edit}`;
      });
      return marked.replace(/"@(\d)"/g, (_, edit) => edits[edit][1]);
    });

/** The numbers anywhere in `value` that are negative, infinite or no number. */
export const unsoundNumbersIn = (value) =>
  typeof value === 'object'
    ? Object.values(value ?? {}).flatMap(unsoundNumbersIn)
    : [value].filter((item) => typeof item === 'number' && !(item >= 0 && item < Infinity));

/** The result of `read`, or undefined if it throws an `ExpectedError`. Any other error is a bug in the parser. */
export function unlessRejected(ExpectedError, read) {
  try {
    return read();
  } catch (error) {
    if (error.constructor !== ExpectedError) throw error;
    return undefined;
  }
}
