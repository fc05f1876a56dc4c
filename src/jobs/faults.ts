import { closest, distance } from 'fastest-levenshtein';
import { z } from 'zod';

/** One thing wrong with a user's input: where it is, and what to do about it. */
export interface Fault {
  path: PropertyKey[];
  detail: string;
}

/** A path as a JSON pointer. */
export const pointerTo = (path: PropertyKey[]): string =>
  path.map((part) => `/${String(part).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');

/** Past this many, the rest are almost surely the same mistake again. */
export const MAX_FAULTS = 100;

export type Checked<T> = { value: T; faults?: undefined } | { value?: undefined; faults: Fault[] };

/** Parses `input`, or says what is wrong with it, with a guess at what each unknown field was meant to be. */
export function check<T>(schema: z.ZodType<T>, input: unknown): Checked<T> {
  const parsed = schema.safeParse(input, { error: listKnownFields });
  if (parsed.success) return { value: parsed.data };
  return { faults: parsed.error.issues.slice(0, MAX_FAULTS).flatMap(faultsOf).slice(0, MAX_FAULTS) };
}

/** A finished issue no longer knows its schema, so the known names travel in its message. */
const listKnownFields: z.core.$ZodErrorMap = (issue) =>
  issue.code === 'unrecognized_keys' && issue.inst instanceof z.ZodObject
    ? Object.keys(issue.inst.shape).join(', ')
    : undefined;

function faultsOf(issue: z.core.$ZodIssue): Fault[] {
  if (issue.code === 'invalid_key') return issue.issues.map(({ message }) => ({ path: issue.path, detail: message }));
  if (issue.code === 'invalid_union') {
    // If only one alternative is even of the right type, such as a list, then that is the one that was meant.
    const [meant, ...others] = issue.errors.filter(
      (found) => !found.some(({ code, path }) => code === 'invalid_type' && path.length === 0),
    );
    if (meant && others.length === 0)
      return meant
        .slice(0, MAX_FAULTS)
        .flatMap(faultsOf)
        .map(({ path, detail }) => ({ path: [...issue.path, ...path], detail }));
  }
  if (issue.code !== 'unrecognized_keys') return [{ path: issue.path, detail: issue.message }];
  return issue.keys.slice(0, MAX_FAULTS).map((whole) => {
    const key = whole.slice(0, 100);
    const guess = closest(key.toLowerCase(), issue.message.split(', '));
    const isNear = guess && distance(key.toLowerCase(), guess) <= Math.max(2, guess.length / 3);
    const mend = isNear ? `Did you mean "${guess}"?` : `Known here: ${issue.message || 'none'}`;
    return { path: [...issue.path, key], detail: `Unknown field "${key}". ${mend}` };
  });
}
