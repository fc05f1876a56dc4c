import { type Scope, writableIn } from '../jobs/scope/scope.ts';
import { truncate } from '../jobs/text.ts';
import type { PendingFailure } from '../store/jobs/journal.ts';
import { describeScope } from './prompt-context.ts';

/** A job dies when this many writing turns in a row go outside its scope. */
const MAX_VIOLATING_TURNS = 5;

const formatPaths = (paths: string[]): string => truncate(paths.join(', '), 2000);

/** Those of the `undone` paths that the scope allows. The only other reason to undo a change is a submodule. */
export const submoduleEditsIn = (undone: string[], scope: Scope | undefined): string[] =>
  scope ? undone.filter(writableIn(scope)) : undone;

/** What the agent is told about changes that were undone. Undefined if there were none. */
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

/** `strayTurns` counts this turn too. A retry gets as many again. */
export function checkScopeViolations(undone: string[], violatingTurns: number): PendingFailure | undefined {
  if (undone.length === 0 || violatingTurns % MAX_VIOLATING_TURNS !== 0) return undefined;
  return {
    reason: 'scope_violation',
    message: `The agent wrote outside its scope, or inside a submodule, in ${MAX_VIOLATING_TURNS} turns running, last to ${formatPaths(undone)}. Retry it with a wider \`scope\`, or have git ignore what a build writes.`,
  };
}
