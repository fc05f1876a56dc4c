import { type Scope, writableIn } from '../jobs/scope/scope.ts';
import { formatPaths } from '../jobs/text.ts';
import type { PendingFailure } from '../store/jobs/journal.ts';
import { describeScope } from './prompt-context.ts';

/** A job fails after this many consecutive writing turns with a scope violation. */
const MAX_VIOLATING_TURNS = 5;

/** Returns the `undone` paths that the scope allows. They were undone because they are in a submodule. */
export const submoduleEditsIn = (undone: string[], scope: Scope | undefined): string[] =>
  scope ? undone.filter(writableIn(scope)) : undone;

/** The message that tells the agent which changes were undone. Undefined if there were none. */
export function describeUndoneChanges(undone: string[], scope: Scope | undefined): string | undefined {
  const inSubmodules = new Set(submoduleEditsIn(undone, scope));
  const outside = undone.filter((path) => !inSubmodules.has(path));
  const paragraphs = [
    scope &&
      outside.length > 0 &&
      `Your changes to these paths were outside your scope, and have been undone: ${formatPaths(outside)}. ${describeScope(scope)}`,
    inSubmodules.size > 0 &&
      `Your changes to these paths were inside a git submodule, and have been undone: ${formatPaths([...inSubmodules])}. ` +
        'A submodule is another repository, so a change in it cannot land. Do the task without one, or say that you cannot.',
  ];
  return paragraphs.filter(Boolean).join('\n\n') || undefined;
}

/** `violatingTurns` includes this turn. A retry does not reset it, so the job fails at each multiple of the limit. */
export function checkScopeViolations(undone: string[], violatingTurns: number): PendingFailure | undefined {
  if (undone.length === 0 || violatingTurns % MAX_VIOLATING_TURNS !== 0) return undefined;
  return {
    reason: 'scope_violation',
    message: `The agent wrote outside its scope, or inside a submodule, in ${MAX_VIOLATING_TURNS} consecutive turns, most recently to ${formatPaths(undone)}. Retry the job with a wider \`scope\`, or add build output to .gitignore.`,
  };
}
