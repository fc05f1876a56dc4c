import type { Scope } from '../jobs/scope/scope.ts';
import { clip } from '../jobs/text.ts';
import type { Verdict } from '../store/journal.ts';
import { scopeInWords } from './briefing.ts';

/** A job dies when this many writing turns in a row go outside its scope. */
const MAX_STRAY_TURNS = 5;

const listed = (paths: string[]): string => clip(paths.join(', '), 2000);

export const straysInWords = (undone: string[], scope: Scope): string =>
  `Your changes to these paths were outside your scope, and have been undone: ${listed(undone)}. ${scopeInWords(scope)}`;

/** `strayTurns` counts this turn too. A retry gets as many again. */
export function verdictOnStrays(undone: string[], strayTurns: number): Verdict | undefined {
  if (undone.length === 0 || strayTurns % MAX_STRAY_TURNS !== 0) return undefined;
  return {
    reason: 'scope_violation',
    message: `The agent wrote outside its scope in ${MAX_STRAY_TURNS} turns running, last to ${listed(undone)}. Retry it with a wider \`scope\`, or have git ignore what a build writes.`,
  };
}
