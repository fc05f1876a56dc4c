import { closest, distance } from 'fastest-levenshtein';
import { z } from 'zod';

/** One problem with a user's input: its location, and a message that says how to fix it. */
export interface ValidationIssue {
  path: PropertyKey[];
  detail: string;
}

/** Formats a path as a JSON pointer. */
export const pointerTo = (path: PropertyKey[]): string =>
  path.map((part) => `/${String(part).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');

/** Invalid input. The message describes the first issue and counts the rest. The API responds to it with a 400. */
export class ValidationError extends Error {
  readonly issues: ValidationIssue[];

  constructor(issues: ValidationIssue[]) {
    const first = issues
      .slice(0, 1)
      .map(({ path, detail }) => (path.length > 0 ? `${pointerTo(path)}: ${detail}` : detail));
    const rest = issues.length > 1 ? [`(and ${issues.length - 1} more in \`errors\`)`] : [];
    super([...first, ...rest].join(' '));
    this.issues = issues;
  }
}

/** Prefixes each issue's path, for a value that was validated apart from the object that contains it. */
export const nestIssues = (prefix: PropertyKey[], issues: ValidationIssue[]): ValidationIssue[] =>
  issues.map(({ path, detail }) => ({ path: [...prefix, ...path], detail }));

/** Issues beyond this number are dropped. They almost always repeat the same mistake. */
export const MAX_ISSUES = 100;

export type Validated<T> = { value: T; issues?: undefined } | { value?: undefined; issues: ValidationIssue[] };

/** Parses `input`, or returns its issues. An unknown field gets a suggestion if a known one is similar. */
export function validate<T>(schema: z.ZodType<T>, input: unknown): Validated<T> {
  const parsed = schema.safeParse(input, { error: listKnownFields });
  if (parsed.success) return { value: parsed.data };
  return { issues: parsed.error.issues.slice(0, MAX_ISSUES).flatMap(issuesOf).slice(0, MAX_ISSUES) };
}

/** A finalized Zod issue has no reference to its schema, so the known field names are passed in its message. */
const listKnownFields: z.core.$ZodErrorMap = (issue) =>
  issue.code === 'unrecognized_keys' && issue.inst instanceof z.ZodObject
    ? Object.keys(issue.inst.shape).join(', ')
    : undefined;

function issuesOf(issue: z.core.$ZodIssue): ValidationIssue[] {
  if (issue.code === 'invalid_key') return issue.issues.map(({ message }) => ({ path: issue.path, detail: message }));
  if (issue.code === 'invalid_union') {
    // If only one alternative has the input's type, such as a list, report the issues of that alternative.
    const [intended, ...others] = issue.errors.filter(
      (found) => !found.some(({ code, path }) => code === 'invalid_type' && path.length === 0),
    );
    if (intended && others.length === 0) return nestIssues(issue.path, intended.slice(0, MAX_ISSUES).flatMap(issuesOf));
  }
  if (issue.code !== 'unrecognized_keys') return [{ path: issue.path, detail: issue.message }];
  return issue.keys.slice(0, MAX_ISSUES).map((fullKey) => {
    const key = fullKey.slice(0, 100);
    const guess = closest(key.toLowerCase(), issue.message.split(', '));
    const isNear = guess && distance(key.toLowerCase(), guess) <= Math.max(2, guess.length / 3);
    const hint = isNear ? `Did you mean "${guess}"?` : `Known here: ${issue.message || 'none'}`;
    return { path: [...issue.path, key], detail: `Unknown field "${key}". ${hint}` };
  });
}
